// Builds a table with an index, and queries it. The first rows are inserted one by one from JavaScript.
import { bytes, script } from "./host.mjs";

const { Database } = await script("dist/sql-wasm.js", "initSqlJs")({ wasmBinary: bytes("dist/sql-wasm.wasm") });
const database = new Database();
database.run("create table orders (id integer primary key, customer text, amount integer); begin");
const insert = database.prepare("insert into orders (customer, amount) values (?, ?)");
for (let row = 0; row < 10_000; row++) insert.run([`customer ${(row * 7919) % 1000}`, (row * 31) % 997]);
database.run(`
  with recursive rows(n) as (select 1 union all select n + 1 from rows where n < 200000)
  insert into orders (customer, amount) select 'customer ' || (n * n % 1000), n * 17 % 991 from rows;
  create index by_customer on orders (customer, amount);
  commit`);

for (const query of [
  "select count(*), sum(amount) from orders",
  "select customer, count(*), avg(amount) from orders group by customer order by 2 desc, 1 limit 3",
  "select count(*) from orders a join orders b on a.customer = b.customer and a.amount = b.amount where a.id < 50000",
]) {
  console.log(JSON.stringify(database.exec(query)[0].values));
}
