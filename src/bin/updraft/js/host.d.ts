// The `host` object: the native functions of the Rust files here, and what the scripts add for them.

interface Host {
  arguments: string[];
  version: string;
  isSeeded: boolean;
  write(text: string): void;
  writeError(text: string): void;
  readFile(path: unknown): ArrayBuffer;
  readText(path: unknown): string;
  readLine(): string | undefined;
  load: (...paths: unknown[]) => void;
  fillRandom(bytes: Uint8Array): void;
  quit?(status: number): never;
  gc?(): void;
  system?(program: unknown, words: unknown[]): string;

  setTimer(callback: () => void, milliseconds: number, repeats: boolean): number;
  clearTimer(id: number): void;
  sleep(milliseconds: number): void;

  encodingOf(label: unknown): string | undefined;
  newDecoder(name: string, isFatal: boolean, keepsBom: boolean): (bytes: Uint8Array, isLast: boolean) => string;
  encode(text: unknown): Uint8Array<ArrayBuffer>;
  encodeInto(text: unknown, bytes: Uint8Array): [number, number];

  parseUrl(text: unknown, base: unknown): Record<string, string> | undefined;
  changeUrl(href: string, component: string, value: unknown): Record<string, string>;
  parseQuery(query: string): [string, string][];
  escapeQuery(text: string): string;
  fetch(url: unknown): { url: string; type: string; bytes: ArrayBuffer };

  define(globals: Record<string, unknown>): void;
  inspect(value: unknown): string;
  describe(thrown: unknown, stack: unknown): string;
  describeStop(error: Error, stack: unknown): string;
  isUnfinished(error: Error, source: string): boolean;
}

// What QuickJS and the binding have, beyond the language.
declare const performance: { now(): number };
declare const DOMException: new (message: string, name: string) => Error;
declare const WebAssembly: {
  compile(bytes: ArrayBuffer, options: unknown): Promise<unknown>;
  instantiate(bytes: ArrayBuffer, imports: unknown, options: unknown): Promise<unknown>;
};
