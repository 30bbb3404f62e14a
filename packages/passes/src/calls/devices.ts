/** TensorFlow's device names, such as `/job:worker/replica:0/task:1/device:GPU:0`, of which any part may be missing. */

const FIELDS = ["job", "replica", "task", "type", "id"] as const;
type Device = Partial<Record<(typeof FIELDS)[number], string>>;

function parseDevice(name: string): Device | undefined {
  const device: Device = {};
  const given = (text: string | undefined): string | undefined => (text === "*" ? undefined : text);
  for (const part of name.split("/").filter(Boolean)) {
    const [key, value, id] = part.split(":");
    if (key === "job" || key === "replica" || key === "task") device[key] = given(value);
    else if (key === "device") [device.type, device.id] = [given(value), given(id)];
    else if (/^(cpu|gpu)$/i.test(key)) [device.type, device.id] = [key.toUpperCase(), given(value)];
    else return undefined;
  }
  return device;
}

/** The device `own`, with the parts that it leaves open taken from `outer`. */
export function mergeDevices(own: string, outer: string): string {
  const [first, second] = [parseDevice(own), parseDevice(outer)];
  if (!own || !first || !second) return own || outer;
  const [job, replica, task, type, id] = FIELDS.map((field) => first[field] ?? second[field]);
  const place = Object.entries({ job, replica, task }).map(([key, value]) => (value ? `/${key}:${value}` : ""));
  return place.join("") + (type || id ? `/device:${type ?? "*"}:${id ?? "*"}` : "");
}
