#!/bin/sh
# Hands one hook event of Claude Code, or of `other_cli`, to Headspace:  notify.sh stop < payload.json
#
# It always exits 0, and prints nothing but a hook answer from the server. It runs on every tool call, so it keeps to
# shell builtins: a tool event starts one `cat`, any other also one `curl`. The installed handlers read it into
# their own shell with `.`, which saves starting a second. docs/hooks.md has the protocol.

# An error of the shell's own would exit with 2, which Claude Code takes for an order to block. This comes first, so
# that it holds for a copy that was cut short.
exec 2>/dev/null
trap 'cat >/dev/null; exit 0' EXIT

# install-hooks fills these in, since Claude Code's environment need not have Headspace's settings.
home=
other_cli=
autostart_node=
autostart_launcher=

MOST_FILES=20000
MOST_KB=262144
MOST_POLLS=25000
RESTART_SECONDS=30
NEWLINE='
'

main() {
  trap 'exit 0' EXIT
  case $1 in
    *[!a-z-]*) event= ;;
    *) event=$1 ;;
  esac
  if ! enter_home; then
    discard_input
  elif [ -n "$HEADSPACE_URL" ]; then
    deliver_remotely
  else
    deliver_locally
  fi
}

enter_home() {
  home=${home:-${HEADSPACE_HOME:-$HOME/.headspace}}
  case $home in \~/*) home=$HOME${home#?} ;; esac
  [ -n "$HEADSPACE_URL" ] || { enter "$home"; return; }
  enter "$home" && [ -w outbox ] && return
  # A container's user often has no home to write to.
  home=${TMPDIR:-/tmp}/headspace-$(id -u)
  # shellcheck disable=SC3067 # dash, bash and BusyBox all have -O.
  mkdir -p -- "$home" && [ ! -L "$home" ] && [ -O "$home" ] && enter "$home"
}

# From there on paths are relative, which keeps the socket's under the 104 bytes that macOS allows.
enter() {
  [ -d "$1/outbox" ] || mkdir -p -- "$1/outbox"
  cd -- "$1" >/dev/null || return
}

# Claude Code reports a hook that leaves its input unread.
discard_input() {
  cat >/dev/null
}

# Claude Code waits until a hook's output is closed, by its background jobs too.
let_go() {
  exec </dev/null >/dev/null
}

# After a failed write, the sh of macOS keeps the text and prints it with the next, which may be an answer.
forget_unwritten() {
  echo >/dev/null
}

is_tool_event() {
  case $event in pre-tool-use | post-tool-use | post-tool-use-failure | post-tool-batch) return 0 ;; esac
  return 1
}

# --- To the server on this machine

deliver_locally() {
  save_event || { post_unsaved; return; }
  is_tool_event && return
  if [ -n "$other_cli" ]; then
    # It is owed no answer, and the server watches the outbox.
    if [ "$event" = session-start ]; then (let_go; tell_server) & fi
  else
    tell_server
  fi
}

tell_server() {
  if [ -S hooks.sock ] && ! server_is_stalled && post 2 "$event" -H "X-Headspace-File: $name"; then
    obey_reply
  elif [ "$failure" = 28 ]; then
    echo "$name" >|stalled
  fi
  if [ "$event" = session-start ] && [ -e "outbox/$name" ]; then
    (let_go; trim_outbox; start_server) &
  fi
}

save_event() {
  # Pids are reused, so a name may be taken by an event that still waits.
  copy=0
  while [ -e "outbox/$$.$copy" ]; do copy=$((copy + 1)); done
  name=$$.$copy input=whole
  print_event >"outbox/$name"
}

print_event() {
  # The start time is the 20th field after the program's name, which may hold anything. macOS has no /proc.
  stat='' pid=$cli
  # In a pid namespace that has kept the outer /proc, that would tell of another process.
  [ -d "/proc/self/task/$$" ] || [ ! -d /proc/self/task ] || pid=
  read -r stat <"/proc/$cli/stat"
  # shellcheck disable=SC2086
  set -- ${stat##*) }
  printf '%s\n' 'headspace-outbox 1' ${other_cli:+"cli=$other_cli"} "event=$event" "pid=$pid" "start=${20}" "tmux=$TMUX" "pane=$TMUX_PANE" \
    "terminal=$ITERM_SESSION_ID" "entrypoint=$CLAUDE_CODE_ENTRYPOINT" "attended=$CLAUDE_CODE_SESSION_ATTENDED" '' &&
    input=begun && cat && printf '\nheadspace-end\n'
}

# With no room for a file, or no right to make one, the event can still go in the request itself.
post_unsaved() {
  forget_unwritten
  if [ "$input" = whole ] && as_waiting post 2 "${other_cli:+cli-}${other_cli:-$event}" --data-binary @- -H 'Content-Type: application/json' &&
    [ "$code" -lt 300 ]; then
    rm -f "outbox/$name"
    obey_reply
  else
    discard_input
    # What there is of the file tells the server of the loss.
    [ -e "outbox/$name" ] || echo 1 >>dropped
  fi
}

# A server that has not taken the event it last timed out on would only cost another wait.
server_is_stalled() {
  read -r stalled_on <stalled && [ "$stalled_on" != "$name" ] && [ -e "outbox/$stalled_on" ]
}

start_server() {
  [ -n "$autostart_node" ] && [ "$failure" != 0 ] || return
  # An upgrade of Node may have moved it.
  [ -x "$autostart_node" ] || autostart_node=node
  NODE_OPTIONS='' "$autostart_node" "$autostart_launcher"
}

# --- To HEADSPACE_URL

deliver_remotely() {
  read_clock
  # Names sort in the order of their events.
  own=outbox/remote.$now.$((10000000 + $$)).${other_cli:+cli-}${other_cli:-$event}.json
  if ! { cat >"$own.part" && mv "$own.part" "$own"; }; then
    discard_input
    rm -f "$own.part"
    echo 1 >>dropped
    return
  fi
  identify_machine || return
  if [ -e stalled ] || [ -n "$other_cli" ]; then
    # Nobody is kept waiting for a server that has been silent since its last timeout, or that owes no answer.
    (let_go; send_backlog 10 && send 10 "$own") &
  elif send_backlog 2 && send_own; then
    obey_reply
    return
  fi
  if [ "$event" = session-start ]; then (let_go; trim_outbox) & fi
}

# Milliseconds, or whole seconds' worth where `date` knows no better.
read_clock() {
  now=$(date +%s.%N)
  case $now in
    *.[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]) now=${now%??????} && now=${now%.*}${now#*.} ;;
    *) now=${now%.*}000 ;;
  esac
}

identify_machine() {
  machine=${HEADSPACE_MACHINE:-$(uname -n)}
  if [ ! -s machine-id ]; then
    read -r machine_id </proc/sys/kernel/random/uuid || machine_id=$machine-$now-$$
    # Of several hooks that start together, one makes the file. An empty one is left from a full disk.
    echo "$machine_id" >machine-id || [ -s machine-id ] || echo "$machine_id" >|machine-id
  fi
  read -r machine_id <machine-id
}

# Sends what earlier hooks could not, oldest first, for under a second: its last send and this hook's own may
# each take 2 of the handler's 5.
send_backlog() {
  started=
  for file in outbox/remote.*.json; do
    [ "$file" != "$own" ] || return 0
    read_clock
    [ "$((now - ${started:=$now}))" -le 800 ] || return 0
    read_name "$file"
    # A hook that still runs sends its own event, and may be owed the answer.
    [ "$((now - time))" -lt 10000 ] && kill -0 "$((writer - 10000000))" && continue
    send "$1" "$file" || [ ! -e "$file" ] || return
  done
}

send_own() {
  dropped=0
  while read -r count; do dropped=$((dropped + count)); done <dropped
  as_waiting send 2 "$own" -H "X-Headspace-Dropped: $dropped" || return
  case $code in 2??) [ "$dropped" = 0 ] || rm -f dropped ;; esac
}

read_name() {
  IFS=. read -r _ time writer slug _ <<END
$1
END
}

# send SECONDS FILE [CURL ARGUMENTS]: succeeds if the file is done with.
send() {
  seconds=$1 sending=$2
  shift 2
  read_name "$sending"
  read_clock
  post "$seconds" "$slug" -T "$sending" -H 'Content-Type: application/json' \
    -H "X-Headspace-Id: $time.$writer" -H "X-Headspace-Time: $time" -H "X-Headspace-Now: $now" "$@"
  case $failure:$code in
    28:*) echo >|stalled && return 1 ;;
    0:2??) rm -f "$sending" stalled ;;
    # It would be refused again, and must not hold up the rest. A 413 may come from a proxy.
    0:400 | 0:404 | *:413) mv -f "$sending" last-refused.json && echo 1 >>dropped ;;
    *) return 1 ;;
  esac
}

# --- Both ways

# Runs `send` or `post` with this hook's own event as the body, which may be owed an answer.
as_waiting() {
  unattended=
  [ "$CLAUDE_CODE_SESSION_ATTENDED" = 0 ] && unattended=1
  "$@" -H 'X-Headspace-Waiting: 1' -H "X-Headspace-Entrypoint: $CLAUDE_CODE_ENTRYPOINT" \
    -H "X-Headspace-Unattended: $unattended"
}

# post SECONDS ROUTE [CURL ARGUMENTS]: sets $code and $reply, and $failure to 0 if Headspace itself replied.
post() {
  seconds=$1 route=/hook/$2
  case $2 in '') route=/hooks ;; cli-*) route=/hooks/${2#cli-} ;; esac
  shift 2
  set -- --silent --include --noproxy '*' --connect-timeout 1 --max-time "$seconds" -X POST -H Expect: \
    -H 'X-Headspace-Protocol: 1' "$@"
  if [ -n "$HEADSPACE_URL" ]; then
    # Anyone can read a command line, so the token goes through a pipe.
    token=${HEADSPACE_TOKEN%%[!A-Za-z0-9._~+/=-]*}
    reply=$(echo "${token:+header = \"Authorization: Bearer $token\"}" | curl -q --config - "$@" \
      -H "X-Headspace-Machine: $machine" -H "X-Headspace-Machine-Id: $machine_id" --url "${HEADSPACE_URL%/}$route")
  else
    reply=$(exec curl -q "$@" --unix-socket hooks.sock "http://localhost$route")
  fi
  failure=$?
  code=${reply#* }
  code=${code%% *}
  case $failure:$reply in
    0:*"$NEWLINE"[Xx]-[Hh]eadspace-[Rr]eply:*) reply=${reply#*"$NEWLINE"?"$NEWLINE"} ;;
    0:*) failure=stranger ;;
  esac
  [ "$failure" = 0 ]
}

# 204: say nothing. 200: print the body. 202: the user may answer from the dashboard, so ask again.
obey_reply() {
  hold=$reply polls=0
  while [ "$code" = 202 ] && [ "$((polls += 1))" -le "$MOST_POLLS" ]; do
    poll || return
  done
  [ "$code" = 200 ] && forget_unwritten && printf '%s\n' "$reply"
}

# Where the hold's id allows it, a server that has gone gets a while to come back. A frozen one does not.
poll() {
  waited=0
  while kill -0 "$cli"; do
    post 7 "hold/$hold" && [ "$code" != 503 ] && return
    case $failure:$hold in 28:*) break ;; *:wait-*) ;; *) break ;; esac
    [ "$((waited += 1))" -le "$RESTART_SECONDS" ] || break
    sleep 1 >/dev/null
  done
  return 1
}

# Keeps the newest events while no server takes them, and notes for the Logging tab how many went.
trim_outbox() (
  cd outbox || exit
  # shellcheck disable=SC2012 # The names are our own, and only ls sorts by time.
  surplus=$(ls -kst |
    awk -v files="$MOST_FILES" -v kb="$MOST_KB" '$1 ~ /^[0-9]+$/ && (++n > files || (sum += $1) > kb) { print $2 }')
  [ -n "$surplus" ] || exit
  # Another session may be trimming too. What it took first is a line of complaint here.
  missed=$(echo "$surplus" | xargs rm -- 2>&1 | wc -l)
  echo "$(($(echo "$surplus" | wc -l) - missed))" >>../dropped
)

set +eu -C
umask 077
trap '' PIPE XFSZ
command -v cat >/dev/null || PATH=$PATH:/usr/bin:/bin
# Another CLI that Claude Code has started inherits these.
[ -z "$other_cli" ] || CLAUDE_PID='' CLAUDE_CODE_ENTRYPOINT='' CLAUDE_CODE_SESSION_ATTENDED=''
cli=${CLAUDE_PID:-$PPID}
failure=
main "$1"
exit
