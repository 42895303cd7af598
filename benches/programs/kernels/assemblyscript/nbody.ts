// Bodies under gravity: doubles in the fields of objects, with square roots and divisions.

const COUNT = 24;
const TICK = 0.01;

class Body {
  vx: f64 = 0;
  vy: f64 = 0;
  vz: f64 = 0;
  constructor(public x: f64, public y: f64, public z: f64, public mass: f64) {}
}

function advance(bodies: Body[]): void {
  for (let i = 0; i < bodies.length; i++) {
    const a = bodies[i];
    for (let j = i + 1; j < bodies.length; j++) {
      const b = bodies[j];
      const dx = a.x - b.x, dy = a.y - b.y, dz = a.z - b.z;
      const squared = dx * dx + dy * dy + dz * dz + 0.1;
      const pull = TICK / (squared * Math.sqrt(squared));
      a.vx -= dx * b.mass * pull;
      a.vy -= dy * b.mass * pull;
      a.vz -= dz * b.mass * pull;
      b.vx += dx * a.mass * pull;
      b.vy += dy * a.mass * pull;
      b.vz += dz * a.mass * pull;
    }
    a.x += a.vx * TICK;
    a.y += a.vy * TICK;
    a.z += a.vz * TICK;
  }
}

export function setup(): i32 {
  return 0;
}

export function run(steps: i32): i32 {
  const bodies: Body[] = [];
  for (let i = 0; i < COUNT; i++) bodies.push(new Body(i % 5, i % 7, i % 3, 1 + (i % 4)));
  while (steps--) advance(bodies);
  let sum = 0;
  for (let i = 0; i < COUNT; i++) sum = sum * 31 + i32(reinterpret<i64>(bodies[i].x + bodies[i].y + bodies[i].z));
  return sum;
}
