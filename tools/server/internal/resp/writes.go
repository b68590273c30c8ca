package resp

import "strings"

// writes are the commands that Redis 8.8 puts in the category @write, and so refuses on a replica.
var writes = setOf(`
	append ardel ardelrange arinsert armset arring arseek arset bitfield bitop blmove blmpop blpop brpop brpoplpush bzmpop
	bzpopmax bzpopmin copy decr decrby del delex expire expireat flushall flushdb geoadd georadius georadiusbymember
	geosearchstore getdel getex getset hdel hexpire hexpireat hgetdel hgetex hincrby hincrbyfloat hmset hpersist hpexpire
	hpexpireat hset hsetex hsetnx incr incrby incrbyfloat increx linsert lmove lmpop lpop lpush lpushx lrem lset ltrim
	migrate move mset msetex msetnx persist pexpire pexpireat pfadd pfdebug pfmerge psetex rename renamenx restore
	restore-asking rpop rpoplpush rpush rpushx sadd sdiffstore set setbit setex setnx setrange sinterstore smove sort spop
	srem sunionstore swapdb trimslots unlink vadd vrem vsetattr xack xackdel xadd xautoclaim xcfgset xclaim xdel xdelex
	xgroup xidmprecord xnack xreadgroup xsetid xtrim zadd zdiffstore zincrby zinterstore zmpop zpopmax zpopmin zrangestore
	zrem zremrangebylex zremrangebyrank zremrangebyscore zunionstore`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
