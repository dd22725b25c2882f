// Reads and writes single fields in the text of a profile: YAML, JSON or client properties.
// The text is all that is saved, so whatever the form has no field for stays as it was written.

const otherSpellings: Partial<Record<string, string[]>> = {
  type: ["broker_type", "provider"],
  default_partitions: ["partitions"],
  default_replication_factor: ["replication_factor"],
  default_retention_days: ["retention_days"],
  compression: ["compression.type", "compression.codec", "producer_compression"],
  acks: ["producer_acks", "request.required.acks"],
  auto_create_on_write: ["auto_create", "auto_create_topics"],
  sasl_username: ["user", "username", "credentials.user", "credentials.username"],
  sasl_password: ["password", "credentials.password"],
};

/** Levels that only group other fields. */
const grouping = /^(spec|clientsettings|conncfg|config|topicdefaults|producerdefaults)$/;

const bare = (name: string) => name.toLowerCase().replace(/[_.-]/g, "");

function isSpelled(field: string, name: string): boolean {
  return [field, ...(otherSpellings[field] ?? [])].some((each) => bare(each) === bare(name));
}

function formatOf(text: string): "json" | "properties" | "yaml" {
  const first = /^\s*([^#\s].*)/m.exec(text)?.[1] ?? "";
  if (/^[{[/]/.test(first)) return "json";
  return /^[^:]*=/.test(first) ? "properties" : "yaml";
}

/** Nothing for JSON that would not be written back as it is. */
function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(text, (_, value: unknown) => {
      if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new RangeError();
      return value;
    });
    return Array.isArray(parsed) ? undefined : (parsed as Record<string, unknown>);
  } catch {
    return undefined;
  }
}

/** Whether `withField` can change it. */
export function isEditable(text: string): boolean {
  return formatOf(text) !== "json" || objectIn(text) !== undefined;
}

interface Place {
  /** Its first line, and how many it has. */
  line: number;
  count: number;
  /** Its indent, name and separator. */
  head: string;
  /** What follows that, and the lines that go on with it. */
  rest: string[];
}

const opening = /^(\s*)["']?([\w.-]+)["']?\s*[:=]\s*/;

function placeAt(lines: string[], line: number, count: number): Place {
  const [first = "", ...others] = lines.slice(line, line + count);
  const head = opening.exec(first)?.[0] ?? "";
  return { line, count, head: head.trimEnd(), rest: [first.slice(head.length), ...others] };
}

/** Indents mean nothing here, and a backslash joins the next line. */
function findInProperties(lines: string[], field: string): Place | undefined {
  for (let line = 0, count = 1; line < lines.length; line += count, count = 1) {
    while (lines[line + count - 1]?.endsWith("\\")) count++;
    const name = opening.exec(lines[line] ?? "")?.[2];
    if (name && isSpelled(field, name)) return placeAt(lines, line, count);
  }
  return undefined;
}

function findInYaml(lines: string[], field: string): Place | undefined {
  let levels: { indent: number; name: string }[] = [];
  for (const [line, text] of lines.entries()) {
    const [, spaces = "", name] = opening.exec(text) ?? [];
    if (name === undefined) continue;
    const indent = spaces.length;
    levels = [...levels.filter((level) => level.indent < indent), { indent, name }];
    const path = levels.map((level) => level.name).filter((each) => !grouping.test(bare(each)));
    if (!isSpelled(field, path.join("."))) continue;
    let count = 1;
    for (const [after, next] of lines.slice(line + 1).entries()) {
      if (/^\s*(#|$)/.test(next)) continue;
      if (next.search(/\S/) <= indent && !/^\s*- /.test(next)) break;
      count = after + 2;
    }
    return placeAt(lines, line, count);
  }
  return undefined;
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return value.map(shown).join(", ");
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
}

function yamlValue(lines: string[]): string {
  try {
    return shown(JSON.parse(lines.join("\n")));
  } catch {
    return lines
      .flatMap((line) => line.replace(/(^|\s)#.*|^\s*- |[[\]"']/g, "").split(","))
      .map((item) => item.trim())
      .filter(Boolean)
      .join(", ");
  }
}

/** Empty if it is not set. A list has commas between its items. */
export function fieldIn(text: string, field: string): string {
  const format = formatOf(text);
  if (format === "json") {
    const members = Object.entries(objectIn(text) ?? {});
    return shown(members.find(([name]) => isSpelled(field, name))?.[1]);
  }
  const lines = text.split("\n");
  if (format === "yaml") return yamlValue(findInYaml(lines, field)?.rest ?? []);
  return (findInProperties(lines, field)?.rest ?? []).join("\n").replace(/\\\n\s*/g, "");
}

/** An empty `value` takes the field out. */
export function withField(text: string, field: string, value: string): string {
  const format = formatOf(text);
  if (format === "json") {
    const object = objectIn(text);
    if (!object) return text;
    const name = Object.keys(object).find((each) => isSpelled(field, each)) ?? field;
    return `${JSON.stringify({ ...object, [name]: value || undefined }, null, 2)}\n`;
  }
  const lines = text.replace(/\n$/, "").split("\n");
  const isPlain = /^([a-z]\w*(:[\w.-]+)?|-?[1-9]\d{0,8}|0)$/i.test(value) && !/^null$/i.test(value);
  // No field that the form sets has a backslash, and in properties one would join the next line.
  const spelled =
    format === "yaml" ? ` ${isPlain ? value : JSON.stringify(value)}` : value.replaceAll("\\", "");
  const place = (format === "yaml" ? findInYaml : findInProperties)(lines, field);
  if (place) {
    lines.splice(place.line, place.count, ...(value ? [place.head + spelled] : []));
  } else if (value) {
    // A starter has most fields as comments, where they belong.
    const comment = lines.findIndex((line) => line.startsWith(`# ${field}: `));
    const indent = /^( *)\w/m.exec(text)?.[1] ?? "";
    const added = format === "yaml" ? `${indent}${field}:${spelled}` : `${field}=${spelled}`;
    lines.splice(comment < 0 ? lines.length : comment, 1, added);
  }
  return `${lines.join("\n")}\n`;
}

export function flagIn(text: string, field: string, usual: boolean): boolean {
  const value = fieldIn(text, field);
  return value ? /^(true|yes|on|1)$/i.test(value.trim()) : usual;
}

/** The names that it refers to as sm:NAME, outside comments. */
export function secretsIn(text: string): string[] {
  const found = text.replace(/(^|\s)#.*/gm, "").matchAll(/(?<![\w/.@-])sm:(\w[\w.-]*)/g);
  return [...new Set([...found].map(([, name = ""]) => name))];
}
