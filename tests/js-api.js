// Runs one file of the JS API's official tests, which docs/testing.md says how to get:
//   updraft tests/js-api.js -- SPEC/test memory/grow.any.js
const [suite, file] = scriptArgs;
load(`${suite}/harness/testharness.js`);

add_completion_callback((tests, harness) => {
  const failed = tests.filter((test) => test.status !== test.PASS);
  for (const test of failed) print(`  ${test.name}: ${test.message}`);
  if (harness.status !== harness.OK) print(`  the harness: ${harness.message}`);
  print(`${file}: ${tests.length - failed.length} passed, ${failed.length} failed`);
  quit(failed.length > 0 || harness.status !== harness.OK);
});

// Some files use helpers that the harness has since dropped, or that only another file defines.
const classOf = (error) => (typeof error === "function" ? error : error.constructor);
Object.assign(globalThis, {
  assert_throws: (error, run) => assert_throws_js(classOf(error), run),
  promise_rejects: (test, error, promise) => promise_rejects_js(test, classOf(error), promise),
  assertEquals: assert_equals,
  nulls: (count) => Array(count).fill(null),
});

const path = `${suite}/js-api/${file}`;
for (const [, script] of read(path).matchAll(/^\/\/ META: script=(.*)/gm)) {
  const isAbsolute = script.startsWith("/");
  load(isAbsolute ? script.replace("/wasm/jsapi", `${suite}/js-api`) : path.replace(/[^/]*$/, script));
}
load(path);
// Only a run whose tests have all ended gets to `quit`.
setTimeout(() => Promise.reject(new Error(`${file}: some tests never ended`)));
