#!/bin/sh
# The same as `headspace install-hooks`, with the same options.
exec node "$(dirname -- "$0")/headspace.js" install-hooks "$@"
