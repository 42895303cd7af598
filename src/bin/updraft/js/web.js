// What glue expects of the web: text encodings, timers, random bytes and `fetch`, without a network.
(/** @param {Host} host */ (host) => {
  "use strict";

  /** @type {(source: unknown) => Uint8Array} */
  function bytesOf(source) {
    if (source instanceof Uint8Array) return source;
    if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
    if (source instanceof ArrayBuffer || source instanceof SharedArrayBuffer) return new Uint8Array(source);
    throw new TypeError("expected an ArrayBuffer or a view of one");
  }

  class TextDecoder {
    #decode;

    /** @param {unknown} label @param {{fatal?: unknown, ignoreBOM?: unknown}?} [options] */
    constructor(label = "utf-8", options) {
      const encoding = host.encodingOf(label);
      if (!encoding) throw new RangeError(`unknown encoding: ${label}`);
      this.encoding = encoding;
      this.fatal = Boolean(options?.fatal);
      this.ignoreBOM = Boolean(options?.ignoreBOM);
      this.#decode = host.newDecoder(encoding, this.fatal, this.ignoreBOM);
    }

    /** @type {(source?: unknown, options?: {stream?: unknown}) => string} */
    decode(source = new Uint8Array(), options) {
      return this.#decode(bytesOf(source), !options?.stream);
    }
  }

  class TextEncoder {
    get encoding() {
      return "utf-8";
    }

    /** @param {unknown} text */
    encode(text = "") {
      return host.encode(text);
    }

    /** @type {(text: unknown, bytes: Uint8Array) => {read: number, written: number}} */
    encodeInto(text, bytes) {
      const counts = host.encodeInto(text, bytes);
      return { read: counts[0], written: counts[1] };
    }
  }

  /** @type {(callback: unknown, milliseconds: number, values: unknown[], repeats: boolean) => number} */
  function setTimer(callback, milliseconds, values, repeats) {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function");
    return host.setTimer(callback.bind(undefined, ...values), Math.max(milliseconds | 0, 0), repeats);
  }
  /** @param {number} id */
  const clearTimer = (id) => host.clearTimer(id >>> 0);

  const crypto = {
    /** @param {unknown} array */
    getRandomValues(array) {
      if (!/^\[object \w*(Int|Uint)\d+\w*Array]$/.test(Object.prototype.toString.call(array))) {
        throw new DOMException("expected an array of integers", "TypeMismatchError");
      }
      if (bytesOf(array).length > 65536) throw new DOMException("at most 65536 bytes at once", "QuotaExceededError");
      host.fillRandom(bytesOf(array));
      return array;
    },
    randomUUID() {
      const bytes = new Uint8Array(16);
      host.fillRandom(bytes);
      bytes[6] = (bytes[6] & 0x0f) | 0x40;
      bytes[8] = (bytes[8] & 0x3f) | 0x80;
      const digits = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
      return digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    },
  };

  class Headers {
    /** @type {Map<string, string>} */
    #values = new Map();

    /** @param {any} source */
    constructor(source = []) {
      for (const [name, value] of Symbol.iterator in source ? source : Object.entries(source)) this.set(name, value);
    }

    /** @param {string} name */
    get(name) {
      return this.#values.get(name.toLowerCase()) ?? null;
    }

    /** @param {string} name */
    has(name) {
      return this.#values.has(name.toLowerCase());
    }

    /** @type {(name: string, value: unknown) => void} */
    set(name, value) {
      this.#values.set(name.toLowerCase(), `${value}`);
    }

    [Symbol.iterator]() {
      return this.#values.entries();
    }
  }

  class Response {
    /** @type {ArrayBuffer | undefined} */
    #body;
    url = "";

    /** @param {unknown} [body] @param {{status?: number, statusText?: string, headers?: unknown}} [options] */
    constructor(body, { status = 200, statusText = "", headers } = {}) {
      const isBinary = ArrayBuffer.isView(body) || body instanceof ArrayBuffer;
      this.#body = (isBinary ? bytesOf(body).slice() : host.encode(body ?? "")).buffer;
      this.status = status;
      this.statusText = statusText;
      this.ok = status >= 200 && status < 300;
      this.headers = new Headers(headers);
    }

    static {
      /** @param {unknown} resource */
      const fetch = async (resource) => {
        const { url, type, bytes } = host.fetch(resource);
        const headers = { "content-length": bytes.byteLength, ...(type && { "content-type": type }) };
        const response = new Response("", { statusText: "OK", headers });
        response.#body = bytes;
        response.url = url;
        return response;
      };
      host.define({ fetch });
    }

    get bodyUsed() {
      return this.#body === undefined;
    }

    #unreadBody() {
      if (!this.#body) throw new TypeError("the response has been read already");
      return this.#body;
    }

    clone() {
      return Object.assign(new Response(this.#unreadBody(), this), { url: this.url });
    }

    async arrayBuffer() {
      const body = this.#unreadBody();
      this.#body = undefined;
      return body;
    }

    async bytes() {
      return new Uint8Array(await this.arrayBuffer());
    }

    async text() {
      return new TextDecoder().decode(await this.arrayBuffer());
    }

    async json() {
      return JSON.parse(await this.text());
    }
  }

  /** A file has no server to give its type, so none is asked for. @param {unknown} source */
  async function bodyOf(source) {
    const response = await source;
    if (!(response instanceof Response)) throw new TypeError("expected a Response, or a promise of one");
    if (!response.ok) throw new TypeError(`the response has the status ${response.status}`);
    return response.arrayBuffer();
  }

  Object.assign(WebAssembly, {
    /** @type {(source: unknown, options?: unknown) => Promise<unknown>} */
    compileStreaming: async (source, options = undefined) => WebAssembly.compile(await bodyOf(source), options),
    /** @type {(source: unknown, imports?: unknown, options?: unknown) => Promise<unknown>} */
    instantiateStreaming: async (source, imports = undefined, options = undefined) =>
      WebAssembly.instantiate(await bodyOf(source), imports, options),
  });

  host.define({
    self: globalThis,
    TextDecoder,
    TextEncoder,
    Headers,
    Response,
    crypto,
    /** @type {(callback: unknown, milliseconds: number, ...values: unknown[]) => number} */
    setTimeout: (callback, milliseconds, ...values) => setTimer(callback, milliseconds, values, false),
    /** @type {(callback: unknown, milliseconds: number, ...values: unknown[]) => number} */
    setInterval: (callback, milliseconds, ...values) => setTimer(callback, milliseconds, values, true),
    /** @type {(callback: unknown, ...values: unknown[]) => number} */
    setImmediate: (callback, ...values) => setTimer(callback, 0, values, false),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
    clearImmediate: clearTimer,
  });
});
