package redisdep

import (
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A class is what the hooks need to know about a command.
type class uint8

const (
	// mayWrite is every command that is not listed, so an unknown one is never sent twice.
	mayWrite class = iota
	readsOnly
	// blocking waits on the server by design.
	blocking
	// setsUp is sent by go-redis itself, through the hooks, to set a connection up or to release it.
	setsUp
)

var classes = func() map[string]class {
	byName := map[string]class{}
	for class, names := range map[class]string{
		setsUp:   `auth hello readonly select unwatch`,
		blocking: `blmove blmpop blpop brpop brpoplpush bzmpop bzpopmax bzpopmin monitor wait waitaof`,
		readsOnly: `dbsize dump echo exists expiretime info keys pexpiretime ping pttl randomkey scan sort_ro time ttl type
			eval_ro evalsha_ro fcall_ro
			bitcount bitfield_ro bitpos get getbit getrange lcs mget pfcount strlen
			hexists hget hgetall hkeys hlen hmget hpttl hrandfield hscan hstrlen httl hvals
			lindex llen lpos lrange
			scard sdiff sinter sintercard sismember smembers smismember srandmember sscan sunion
			zcard zcount zdiff zinter zintercard zlexcount zmscore zrandmember zrange zrangebylex zrangebyscore
			zrank zrevrange zrevrangebylex zrevrangebyscore zrevrank zscan zscore zunion
			geodist geohash geopos georadius_ro georadiusbymember_ro geosearch
			xinfo xlen xpending xrange xrevrange
			ft.search json.get json.mget json.type`,
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = class
		}
	}
	return byName
}()

func classOf(cmd redis.Cmder) class {
	switch name := cmd.Name(); name {
	case "client":
		if args := cmd.Args(); len(args) > 1 && isWord(args[1], "setinfo", "setname", "tracking", "maint_notifications") {
			return setsUp
		}
		return mayWrite
	case "xread", "xreadgroup":
		for _, arg := range cmd.Args() {
			if isWord(arg, "block") {
				return blocking
			}
			if isWord(arg, "streams") {
				break
			}
		}
		if name == "xread" {
			return readsOnly
		}
		return mayWrite
	default:
		return classes[name]
	}
}

// classOfAll is the class of a pipeline.
func classOfAll(cmds []redis.Cmder) class {
	if len(cmds) == 0 {
		return readsOnly
	}
	all := classOf(cmds[0])
	for _, cmd := range cmds[1:] {
		if next := classOf(cmd); all == blocking || next == blocking {
			return blocking
		} else if next != all {
			all = mayWrite
		}
	}
	return all
}

func isWord(arg any, words ...string) bool {
	text, _ := arg.(string)
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}
