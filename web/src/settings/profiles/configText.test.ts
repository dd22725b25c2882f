import { describe, expect, test } from "vitest";
import { fieldIn, flagIn, isEditable, secretsIn, withField } from "./configText";

const texts = {
  yaml: "type: kafka\nservers: a:1  # near\nclient_settings:\n  client.rack: a\n",
  json: '{"type": "kafka", "client_settings": {"client.rack": "a"}}',
  properties: "# Given\nbootstrap.servers=a:1\nclient.rack=a",
};

describe.each(Object.entries(texts))("in %s", (_, text) => {
  test.each(["o", "orders,", "orders, ", "orders, b", "1.", "1.50", "-1", "007", "null", 'a"#: b'])(
    "what is typed reads back the same: %s",
    (typed) => {
      const changed = withField(
        withField(text, "bootstrap_topics", "x"),
        "bootstrap_topics",
        typed,
      );
      expect(fieldIn(changed, "bootstrap_topics")).toBe(typed);
      expect(withField(changed, "bootstrap_topics", "")).toBe(withField(text, "acks", ""));
      expect(changed).toContain("client.rack");
    },
  );
});

test("a field is found under its other names, and changed where it is", () => {
  expect(withField("a=b\ncompression.type = lz4\nc=d\n", "compression", "zstd")).toBe(
    "a=b\ncompression.type =zstd\nc=d\n",
  );
  const nested = "spec:\n  conn_cfg:\n    acks: '1'  # fast\n  servers: a\n";
  expect(fieldIn(nested, "acks")).toBe("1");
  expect(withField(nested, "acks", "0")).toBe("spec:\n  conn_cfg:\n    acks: 0\n  servers: a\n");
  expect(flagIn('{"autoCreateOnWrite": true}', "auto_create_on_write", false)).toBe(true);
});

test("a namesake inside another field is left alone", () => {
  const text = "schema_registry:\n  credentials:\n    password: x\n";
  expect(withField(text, "sasl_password", "sm:PW")).toBe(`${text}sasl_password: sm:PW\n`);
});

test.each(["\n  - a  # one\n\n  - b", "\n- a\n- b", " [a, 'b']", ' ["a",\n  "b"]'])(
  "a list is one field, however it is written: %j",
  (list) => {
    const text = `bootstrap_topics:${list}\n# Kept\nacks: 1\n`;
    expect(fieldIn(text, "bootstrap_topics")).toBe("a, b");
    expect(withField(text, "bootstrap_topics", "")).toBe("# Kept\nacks: 1\n");
  },
);

test.each(['{"a": 1,}', '// c\n{"a": 1}', '{"password": 12345678901234567890}'])(
  "JSON that would not survive is not rewritten: %s",
  (text) => {
    expect(isEditable(text)).toBe(false);
    expect(withField(text, "acks", "1")).toBe(text);
  },
);

test("references are found outside comments and addresses", () => {
  const text = '# a: sm:A\nb: sm:B  # sm:C\nc: "sm:p.x"\nd: prism:9092\ne: nats://sm:4222\nf=sm:B';
  expect(secretsIn(text)).toEqual(["B", "p.x"]);
});

test("indented text keeps its other lines", () => {
  const properties = 'acks=1\n  client.rack=a\nsasl.jaas.config=M required \\\n password="x";\n';
  expect(withField(properties, "acks", "0")).toBe(properties.replace("=1", "=0"));
  expect(fieldIn(properties, "sasl_password")).toBe("");
  expect(fieldIn("a=b\nbootstrap_topics=c,\\\n  d", "bootstrap_topics")).toBe("c,d");
  expect(withField("  servers: a\n", "acks", "1")).toBe("  servers: a\n  acks: 1\n");
});
