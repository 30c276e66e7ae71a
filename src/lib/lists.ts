/** The list with `item` in place of the one that has its id, or at its end. */
export function upsert<Item extends { id: string }>(list: Item[], item: Item): Item[] {
  const index = list.findLastIndex(({ id }) => id === item.id);
  return index === -1 ? [...list, item] : list.with(index, item);
}

/** The list less its oldest item if it is over `limit`, sparing those that matter for as long as it can. */
export function bounded<Item>(list: Item[], limit: number, matters: (item: Item) => boolean = () => false): Item[] {
  if (list.length <= limit) return list;
  const oldestSpare = list.findIndex((item) => !matters(item));
  return list.toSpliced(Math.max(0, oldestSpare), 1);
}

export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, [Item, ...Item[]]> {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

/** Gives a function that takes the next few of a collection, which is asked for anew after its last. */
export function inRotation<Item>(all: () => Iterable<Item>): (count: number) => Item[] {
  let rest: Item[] = [];
  return (count) => {
    if (rest.length === 0) rest = [...all()];
    return rest.splice(0, count);
  };
}
