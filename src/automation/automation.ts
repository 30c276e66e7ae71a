import type { Core, Service } from '../core.ts';

export const createAutomation = (_core: Core): Service => ({ start() {}, stop() {} });
