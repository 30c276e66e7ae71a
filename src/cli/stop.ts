export async function stop(): Promise<void> {}
