// A command for componentize-js: JSON, regular expressions and sorting.

export const run = {
  /** @returns {void} */
  run() {
    const items = Array.from({ length: 2000 }, (_, id) => ({ id, name: `item-${(id * id) % 97}` }));
    const text = JSON.stringify(items);
    const names = [...new Set(text.match(/item-\d+/g))].sort();
    console.log(`${JSON.parse(text).length} ${names.length} ${names.at(-1)}`);
  },
};
