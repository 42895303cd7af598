// The inputs of the benchmarks are data for the guests. The type checker finds undefined names.
module.exports = [
  { ignores: ["target", "benches/programs/inputs"] },
  require("@eslint/js").configs.recommended,
  { rules: { "no-undef": "off" } },
];
