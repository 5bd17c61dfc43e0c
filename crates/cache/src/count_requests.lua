-- Adds to a link's request count, and returns 1 if the link is now viral, else 0.
--
-- The key is a hash from slot number to count, where a slot is a few seconds of time. A link is
-- viral if the slots of the last minute sum to more than the rate. The count then starts over, so
-- that only one node acts on the result, and only once.
local slot, slots, count, rate = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4])
redis.call("HINCRBY", KEYS[1], slot, count)
redis.call("EXPIRE", KEYS[1], 60)

local total, fields = 0, redis.call("HGETALL", KEYS[1])
for i = 1, #fields, 2 do
  if tonumber(fields[i]) > slot - slots then
    total = total + tonumber(fields[i + 1])
  else
    redis.call("HDEL", KEYS[1], fields[i])
  end
end
if total <= rate then
  return 0
end
redis.call("DEL", KEYS[1])
return 1
