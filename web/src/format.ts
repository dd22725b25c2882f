const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export function formatCount(count: number): string {
  return whole.format(count);
}

/** As in "1 message" and "1,204 messages". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

export function formatRate(perSecond: number): string {
  return `${(perSecond < 100 ? rough : whole).format(perSecond)}/s`;
}

/** A part of a whole is never rounded up to the whole. */
export function formatShare(share: number): string {
  return `${rough.format(share < 1 ? Math.min(100 * share, 99.9) : 100)}%`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const step = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${rough.format(bytes / 1024 ** step)} ${units[step] ?? ""}`;
}

/** In its two largest units, as in "4 min 10 s". */
export function formatDuration(seconds: number): string {
  const total = Math.max(Math.round(seconds), 0);
  const parts = [
    [Math.floor(total / 86_400), "d"],
    [Math.floor(total / 3600) % 24, "h"],
    [Math.floor(total / 60) % 60, "min"],
    [total % 60, "s"],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  if (first < 0) return "0 s";
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(" "))
    .join(" ");
}

// Times are in UTC everywhere, as in the SQL and its results, so that a team reads the same clock.

export function formatClock(time: string | number): string {
  return new Date(time).toISOString().slice(11, 19);
}

export function formatTime(time: string | number): string {
  return `${new Date(time).toISOString().slice(0, 10)} ${formatClock(time)} UTC`;
}

/** The server's messages begin in lower case, to follow "error: ". Names keep their case. */
export function sentence(message: string): string {
  return message.replace(/^[a-z](?=[a-z]*[ ,])/, (first) => first.toUpperCase());
}

export function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}
