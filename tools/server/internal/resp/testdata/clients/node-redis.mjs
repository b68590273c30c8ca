import { createClient } from "redis";

const [port, password] = process.argv.slice(2);
const client = await createClient({ url: `redis://:${password}@127.0.0.1:${port}` }).connect();
console.log(await client.get("items:2"));
console.log(String((await client.get("items:1")) === null));
const values = await client.mGet(["items:1", "items:4"]);
console.log(`${values[0] === null} ${values[1]}`);
console.log(String(await client.exists(["items:1", "items:2"])));
console.log(await client.hGet("items:2", "text"));
console.log((await client.hmGet("items:2", ["text", "id"]))[1]);
console.log((await client.hGetAll("items:4")).text);

const replies = await Promise.all(Array.from({ length: 1000 }, (_, i) => client.get(`items:${2 * i}`)));
console.log(replies[999]);
await client.set("items:2", "other").catch((refusal) => console.log(refusal.message));
await client.close();
