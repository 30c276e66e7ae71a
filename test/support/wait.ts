import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to the first truthy result of `check`. The bound is generous, since only a failure reaches it. */
export async function until<Value>(
  check: () => Value | Promise<Value>,
  what: string,
  ms = 30_000,
): Promise<NonNullable<Value>> {
  const deadline = Date.now() + ms;
  for (;;) {
    const value = await check();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(20);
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
