/** The fields that a form changed. Saving only those undoes nobody else's change to the others. */
export function changesTo<Fields extends object>(before: Fields, after: Fields): Partial<Fields> {
  const changed = Object.entries(after).filter(([name, to]) => to !== before[name as keyof Fields]);
  return Object.fromEntries(changed) as Partial<Fields>;
}
