// Reads a .glb or an .fbx without Blender, and prints what it finds as one line of JSON.
// Arguments: the folder that has node_modules, the file, a clip's name, and a list of seconds.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [folder, path, name, seconds] = process.argv.slice(2);
const load = (file) => import(pathToFileURL(`${folder}/node_modules/three/${file}`));
globalThis.self = globalThis.window = globalThis;
const { AnimationMixer, LoopOnce, Texture, TextureLoader, Vector3 } =
  await load("build/three.module.js");
TextureLoader.prototype.load = (_, done) => {  // Node has no images.
  const texture = new Texture();
  done?.(texture);
  return texture;
};

const bytes = new Uint8Array(readFileSync(path));
let scene, clips, errors = [];
if (path.endsWith(".fbx")) {
  const { FBXLoader } = await load("examples/jsm/loaders/FBXLoader.js");
  scene = new FBXLoader().parse(bytes.buffer, "");
  clips = scene.animations;
} else {
  const { issues } = await createRequire(`${folder}/`)("gltf-validator").validateBytes(bytes);
  errors = issues.messages.filter((each) => each.severity === 0);
  const { GLTFLoader } = await load("examples/jsm/loaders/GLTFLoader.js");
  ({ scene, animations: clips } = await new GLTFLoader().parseAsync(bytes.buffer, ""));
}

const mixer = new AnimationMixer(scene);
const action = mixer.clipAction(clips.find((each) => each.name === name)).setLoop(LoopOnce);
action.clampWhenFinished = true;
const places = {};
for (const time of JSON.parse(seconds)) {
  action.reset().play();
  mixer.setTime(time);
  scene.updateMatrixWorld(true);
  const now = {};
  scene.traverse((node) => {
    const own = node.userData.name ?? node.userData.originalName;
    if (own && (node.isBone || !now[own])) now[own] = node.getWorldPosition(new Vector3());
  });
  for (const [own, place] of Object.entries(now)) (places[own] ??= []).push(place.toArray());
}
const lengths = Object.fromEntries(clips.map((each) => [each.name, each.duration]));
console.log(JSON.stringify({ errors, clips: lengths, places }));
