// Drops a pile of boxes, and reads every position after each step, as a game's drawing would.
import { actAsWorker, bytes, path } from "./host.mjs";

actAsWorker();
// The glue takes Node for granted wherever it sees `process`, and then needs what only CommonJS has.
Reflect.deleteProperty(globalThis, "process");
const { default: create } = await import(path("dist/es/Box2D.simd.js"));
const box2d = await create({ wasmBinary: bytes("dist/es/Box2D.simd.wasm") });
const world = new box2d.b2World(new box2d.b2Vec2(0, -10));

const ground = new box2d.b2EdgeShape();
ground.SetTwoSided(new box2d.b2Vec2(-100, 0), new box2d.b2Vec2(100, 0));
world.CreateBody(new box2d.b2BodyDef()).CreateFixture(ground, 0);
const square = new box2d.b2PolygonShape();
square.SetAsBox(0.5, 0.5);
const bodies = Array.from({ length: 400 }, (_, index) => {
  const definition = new box2d.b2BodyDef();
  definition.type = box2d.b2_dynamicBody;
  definition.position = new box2d.b2Vec2((index % 20) * 1.1 + (index % 7) * 0.04, 1 + Math.floor(index / 20) * 1.2);
  const body = world.CreateBody(definition);
  body.CreateFixture(square, 1);
  return body;
});

for (let step = 1; step <= 600; step++) {
  world.Step(1 / 60, 8, 3);
  let height = 0;
  for (const body of bodies) height += body.GetPosition().y;
  if (step % 100 === 0) console.log(step, height, world.GetContactCount());
}
