import { randomBytes } from 'node:crypto';
import { Signal } from '../lib/signal.ts';
import { oneLine } from '../lib/text.ts';
import type { MachineRecord, MachineStore } from '../store/machines.ts';

export interface Machine extends MachineRecord {
  /** Its name, made unique if another machine had it first. */
  label: string;
  /** False for a relay that is not connected; its cards are then stale. */
  online: boolean;
}

const SAVE_EVERY_MS = 60_000;

/** The machines that sessions run on. An id is identity; a name is only a label. */
export class Machines {
  readonly changed = new Signal<Machine>();
  readonly localId: string;
  readonly #store: MachineStore;
  readonly #byId = new Map<string, Machine>();
  readonly #savedAt = new Map<string, number>();

  constructor(store: MachineStore, localName: string, now: number) {
    this.#store = store;
    const records = store.all();
    this.localId = records.find(({ kind }) => kind === 'local')?.id ?? randomBytes(8).toString('hex');
    this.see({ id: this.localId, name: localName, kind: 'local', lastSeenAt: now });
    for (const record of records) if (record.kind !== 'local') this.#put(record, record.kind !== 'relay');
  }

  all(): Machine[] {
    return [...this.#byId.values()];
  }

  get(id: string): Machine | undefined {
    return this.#byId.get(id);
  }

  labelOf(id: string): string {
    return this.#byId.get(id)?.label ?? id;
  }

  isOffline(id: string): boolean {
    return this.#byId.get(id)?.online === false;
  }

  /** The id that a user means by a label or an id. An unknown one matches nothing. */
  idFor(labelOrId: string): string {
    return this.all().find(({ label }) => label === labelOrId)?.id ?? labelOrId;
  }

  /** Notes that a machine was heard from, and so is online. */
  see(heard: MachineRecord): void {
    const record = { ...heard, name: oneLine(heard.name, 100) };
    const known = this.#byId.get(record.id);
    if (known?.name !== record.name || record.lastSeenAt - (this.#savedAt.get(record.id) ?? 0) > SAVE_EVERY_MS) {
      this.#store.save(record);
      this.#savedAt.set(record.id, record.lastSeenAt);
    }
    const machine = this.#put(record, true);
    if (known?.label !== machine.label || !known.online) this.changed.emit(machine);
  }

  markOffline(id: string): void {
    const known = this.#byId.get(id);
    if (known?.online) this.changed.emit(this.#put(known, false));
  }

  #put(record: MachineRecord, online: boolean): Machine {
    const known = this.#byId.get(record.id);
    const machine = { ...record, online, label: known?.name === record.name ? known.label : this.#freeLabel(record) };
    this.#byId.set(record.id, machine);
    return machine;
  }

  #freeLabel({ id, name }: MachineRecord): string {
    const taken = new Set(this.all().flatMap((other) => (other.id === id ? [] : other.label)));
    let label = name;
    for (let number = 2; taken.has(label); number++) label = `${name} (${number})`;
    return label;
  }
}
