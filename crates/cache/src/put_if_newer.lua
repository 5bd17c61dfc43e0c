-- Each key has four arguments.
for i, key in ipairs(KEYS) do
  local entry, version, ttl, is_brief = unpack(ARGV, 4 * i - 3, 4 * i)
  version, ttl = tonumber(version), tonumber(ttl)
  local old = redis.call("GET", key)
  local held = tonumber(string.match(old or "", "^%d+") or 0)
  if held <= version then
    -- An entry keeps the life that it has left, unless a version in doubt takes its place.
    if old and (held == version or is_brief ~= "true") then
      ttl = math.max(ttl, redis.call("PTTL", key))
    end
    redis.call("SET", key, entry, "PX", ttl)
  end
end
