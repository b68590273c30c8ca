import sys

import redis

client = redis.Redis(host="127.0.0.1", port=int(sys.argv[1]), password=sys.argv[2])
print(client.get("items:2").decode())
print(str(client.get("items:1") is None).lower())
values = client.mget("items:1", "items:4")
print(str(values[0] is None).lower(), values[1].decode())
print(client.exists("items:1", "items:2"))
print(client.hget("items:2", "text").decode())
print(client.hmget("items:2", ["text", "id"])[1].decode())
print(client.hgetall("items:4")[b"text"].decode())

pipeline = client.pipeline()
for i in range(1000):
    pipeline.get(f"items:{2 * i}")
print(pipeline.execute()[999].decode())
try:
    client.set("items:2", "other")
except redis.ReadOnlyError as refusal:
    print("READONLY", refusal)
