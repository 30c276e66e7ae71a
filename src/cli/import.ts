export async function importHistory(): Promise<void> {}
