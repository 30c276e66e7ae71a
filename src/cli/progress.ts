const WIDTH = 30;

/** Gives a function that shows a share from 0 to 1 on stderr: in one line on a terminal, and else a line for each tenth. */
export function progressBar(): (share: number, what: string) => void {
  const { stderr } = process;
  const step = stderr.isTTY ? 1 : 10;
  let shown: number | undefined;
  return (share, what) => {
    const percent = Math.min(100, Math.floor((share * 100) / step) * step);
    if (percent === shown) return;
    shown = percent;
    const bar = `[${'#'.repeat((percent * WIDTH) / 100).padEnd(WIDTH, '.')}] ${percent}% ${what}`;
    stderr.write(stderr.isTTY ? `\r${bar}${percent === 100 ? '\n' : ''}` : `${bar}\n`);
  };
}
