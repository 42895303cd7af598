// Generates a clip with sound, and transcodes it to H.264 and AAC.
import { actAsWorker, bytes, digest, path } from "./host.mjs";

actAsWorker();
const { default: create } = await import(path("dist/esm/ffmpeg-core.js"));
const ffmpeg = await create({ wasmBinary: bytes("dist/esm/ffmpeg-core.wasm") });
for (const command of [
  "-f lavfi -i testsrc=duration=2:size=320x240:rate=25 -f lavfi -i sine=duration=2 -c:v mpeg4 -c:a pcm_s16le clip.avi",
  "-i clip.avi -c:v libx264 -c:a aac clip.mp4",
]) {
  const words = command.split(" ");
  console.log(ffmpeg.exec(...words), digest(ffmpeg.FS.readFile(words.at(-1))));
  ffmpeg.reset();
}
