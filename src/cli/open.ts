export async function open(_options: object): Promise<void> {}
