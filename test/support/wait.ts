import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to the first truthy result of `check`. The bound is generous, since only a failure reaches it. */
export async function until<Value>(
  check: () => Value | Promise<Value>,
  what: string,
  ms = 30_000,
): Promise<NonNullable<Value>> {
  const deadline = Date.now() + ms;
  // Many checks start a program, so a long wait must not take the CPU from what it waits for.
  for (let pause = 10; ; pause = Math.min(pause * 1.3, 120)) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(pause);
  }
}

/** A promise that the test fulfils when it is ready to. */
export function later<Value>() {
  let resolve: (value: Value) => void;
  const promise = new Promise<Value>((given) => {
    resolve = given;
  });
  return { promise, resolve };
}
