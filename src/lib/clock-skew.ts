/**
 * What to add to another machine's times, given that it was just measured to lie between `least` and `most`.
 * It stays put until it is clearly wrong: one that followed every measurement would swap events milliseconds apart.
 */
export const correctedOffset = (offset: number, [least, most]: [number, number], toleranceMs: number): number =>
  offset >= least - toleranceMs && offset <= most + toleranceMs ? offset : Math.round((least + most) / 2);
