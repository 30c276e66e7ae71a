import { randomBytes } from 'node:crypto';
import { Signal } from '../lib/signal.ts';
import { oneLine } from '../lib/text.ts';
import type { MachineRecord, MachineStore } from '../store/machines.ts';

export interface Machine extends MachineRecord {
  /** Its name, made unique if another machine had it first. */
  label: string;
  /** False for a relay that is not connected, and for a machine whose hooks have gone silent. Its cards are then stale. */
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
    for (const record of records) if (record.kind !== 'local') this.#put(record, record.kind === 'remote');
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

  /** Notes that a machine was heard from. It is online, unless what was heard had been waiting at a broker. */
  see({ id, kind, ...heard }: MachineRecord, online = true): void {
    const known = this.#byId.get(id);
    const lastSeenAt =
      kind === 'relay' && !online ? Math.max(heard.lastSeenAt, known?.lastSeenAt ?? 0) : heard.lastSeenAt;
    const record = { id, kind, name: oneLine(heard.name, 100), lastSeenAt };
    if (known?.name !== record.name || record.lastSeenAt - (this.#savedAt.get(record.id) ?? 0) > SAVE_EVERY_MS) {
      this.#store.save(record);
      this.#savedAt.set(record.id, record.lastSeenAt);
    }
    const machine = this.#put(record, online);
    if (known?.label !== machine.label || known.online !== online) this.changed.emit(machine);
  }

  /** Forgets the silent machines that have left nothing here. Throw-away containers would pile up otherwise. */
  forgetBefore(time: number): void {
    for (const machine of this.all()) {
      if (machine.kind === 'local' || machine.lastSeenAt >= time || this.#store.hasHistory(machine.id)) continue;
      this.#store.remove(machine.id);
      this.#byId.delete(machine.id);
      this.#savedAt.delete(machine.id);
      this.changed.emit(machine);
    }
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
