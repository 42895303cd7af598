// `URL` and `URLSearchParams`.
(/** @param {Host} host */ (host) => {
  "use strict";

  /** The parameters that belong to a URL, which keeps their text. @type {WeakMap<URLSearchParams, any>} */
  const owners = new WeakMap();

  class URLSearchParams {
    /** @type {[string, string][]} */
    #own = [];

    /** @param {any} source */
    constructor(source = "") {
      if (typeof source !== "object" || source === null) this.#own = host.parseQuery(`${source}`.replace(/^\?/, ""));
      else for (const [name, value] of Symbol.iterator in source ? source : Object.entries(source)) this.append(name, value);
    }

    /** @returns {[string, string][]} */
    get #pairs() {
      return owners.has(this) ? host.parseQuery(owners.get(this).search.slice(1)) : this.#own;
    }

    set #pairs(pairs) {
      this.#own = pairs;
      if (owners.has(this)) owners.get(this).search = serialize(pairs);
    }

    get size() {
      return this.#pairs.length;
    }

    /** @type {(name: unknown, value: unknown) => void} */
    append(name, value) {
      const pairs = this.#pairs;
      pairs.push([`${name}`, `${value}`]);
      this.#pairs = pairs;
    }

    /** @type {(name: unknown, value?: unknown) => void} */
    delete(name, value) {
      this.#pairs = this.#pairs.filter((pair) => !matches(pair, name, value));
    }

    /** @type {(name: unknown, value?: unknown) => boolean} */
    has(name, value) {
      return this.#pairs.some((pair) => matches(pair, name, value));
    }

    /** @param {unknown} name */
    get(name) {
      return this.getAll(name)[0] ?? null;
    }

    /** @param {unknown} name */
    getAll(name) {
      return this.#pairs.filter((pair) => matches(pair, name)).map(([, value]) => value);
    }

    /** @type {(name: unknown, value: unknown) => void} */
    set(name, value) {
      const first = this.#pairs.findIndex((pair) => matches(pair, name));
      const others = this.#pairs.filter((pair) => !matches(pair, name));
      this.#pairs = others.toSpliced(first < 0 ? others.length : first, 0, [`${name}`, `${value}`]);
    }

    sort() {
      this.#pairs = this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b));
    }

    /** @type {(visit: Function, self?: unknown) => void} */
    forEach(visit, self) {
      for (const [name, value] of this) visit.call(self, value, name, this);
    }

    entries() {
      return this.#pairs.map(([name, value]) => [name, value]).values();
    }

    keys() {
      return this.#pairs.map(([name]) => name).values();
    }

    values() {
      return this.#pairs.map(([, value]) => value).values();
    }

    [Symbol.iterator]() {
      return this.entries();
    }

    toString() {
      return serialize(this.#pairs);
    }
  }

  /** @type {(pair: [string, string], name: unknown, value?: unknown) => boolean} */
  const matches = (pair, name, value) => pair[0] === `${name}` && (value === undefined || pair[1] === `${value}`);
  /** @param {[string, string][]} pairs */
  const serialize = (pairs) => pairs.map((pair) => pair.map((text) => host.escapeQuery(text)).join("=")).join("&");

  /** @type {(text: unknown, base?: unknown) => Record<string, string>} */
  function parse(text, base) {
    const components = host.parseUrl(text, base);
    if (!components) throw new TypeError(`invalid URL: ${text}`);
    return components;
  }

  class URL {
    #components;
    #searchParams = new URLSearchParams();

    /** @param {unknown} text @param {unknown} [base] */
    constructor(text, base) {
      this.#components = parse(text, base);
      owners.set(this.#searchParams, this);
    }

    /** @type {(text: unknown, base?: unknown) => boolean} */
    static canParse(text, base) {
      return host.parseUrl(text, base) !== undefined;
    }

    /** @type {(text: unknown, base?: unknown) => URL | null} */
    static parse(text, base) {
      return URL.canParse(text, base) ? new URL(text, base) : null;
    }

    static {
      for (const name of "href protocol username password host hostname port pathname search hash".split(" ")) {
        Object.defineProperty(this.prototype, name, {
          /** @this {URL} */
          get() {
            return this.#components[name];
          },
          /** @this {URL} @param {unknown} value */
          set(value) {
            this.#components = name === "href" ? parse(value) : host.changeUrl(this.#components.href, name, value);
          },
          enumerable: true,
          configurable: true,
        });
      }
    }

    get origin() {
      return this.#components.origin;
    }

    get searchParams() {
      return this.#searchParams;
    }

    toString() {
      return this.#components.href;
    }

    toJSON() {
      return this.#components.href;
    }
  }

  host.define({ URL, URLSearchParams });
});
