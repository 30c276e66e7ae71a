export async function installHooks(_options: object): Promise<void> {}
export async function uninstallHooks(_options: object): Promise<void> {}
