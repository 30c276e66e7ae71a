export async function status(_options: object): Promise<void> {}
