export async function pipe(_command: string[], _options: object): Promise<void> {}
