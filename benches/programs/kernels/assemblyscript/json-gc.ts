// JSON to a tree of objects, in a language that brings its own collector and shadow stack.

class Value {
  number: i32 = 0;
  text: string | null = null;
  // An object's keys and values take turns.
  children: Value[] | null = null;
}

class Parser {
  at: i32 = 0;
  constructor(public source: string) {}

  peek(): i32 {
    return this.source.charCodeAt(this.at);
  }

  take(wanted: string): bool {
    while (this.peek() == 32 || this.peek() == 10) this.at++;
    if (this.peek() != wanted.charCodeAt(0) || !this.source.startsWith(wanted, this.at)) return false;
    this.at += wanted.length;
    return true;
  }

  list(close: string): Value[] {
    const values: Value[] = [];
    if (this.take(close)) return values;
    do values.push(this.value());
    while (this.take(",") || this.take(":"));
    assert(this.take(close));
    return values;
  }

  value(): Value {
    const value = new Value();
    if (this.take('"')) {
      const start = this.at;
      while (this.peek() != 34) this.at += this.peek() == 92 ? 2 : 1;
      value.text = this.source.substring(start, this.at++);
    } else if (this.take("{")) value.children = this.list("}");
    else if (this.take("[")) value.children = this.list("]");
    else if (this.take("true")) value.number = 1;
    else if (!this.take("false") && !this.take("null")) {
      for (; this.peek() >= 48 && this.peek() <= 57; this.at++) value.number = value.number * 10 + this.peek() - 48;
    }
    return value;
  }
}

function checksum(value: Value): i32 {
  const text = value.text, children = value.children;
  let sum = value.number;
  if (text) for (let i = 0; i < text.length; i++) sum = sum * 31 + text.charCodeAt(i);
  if (children) for (let i = 0; i < children.length; i++) sum = sum * 31 + checksum(children[i]);
  return sum;
}

let document = "";

export function setup(): i32 {
  const records: string[] = [];
  for (let i = 0; i < 400; i++) {
    const place = `{"at": [${i * 7919}, ${i % 77}], "near": null}`;
    records.push(`{"id": ${i}, "name": "record number ${i * i}", "place": ${place}, "open": ${i % 3 == 0}}`);
  }
  document = `[${records.join(",\n  ")}]`;
  return 0;
}

export function run(steps: i32): i32 {
  let sum = 0;
  while (steps--) sum = (sum ^ (sum >>> 15)) * 31 + checksum(new Parser(document).value());
  return sum;
}
