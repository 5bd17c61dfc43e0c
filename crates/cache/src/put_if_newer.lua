-- Each key has three arguments. An entry starts with its version and its history.
local HEAD = "^(%d+) (%x+) "
for i, key in ipairs(KEYS) do
  local entry, ttl, is_brief = unpack(ARGV, 3 * i - 2, 3 * i)
  local version, history = string.match(entry, HEAD)
  local held, held_history = string.match(redis.call("GET", key) or "", HEAD)
  -- Versions from different histories cannot be compared, so the other one counts as absent.
  held = held_history == history and tonumber(held)
  version, ttl = tonumber(version), tonumber(ttl)
  if not held or held <= version then
    -- An entry keeps the life that it has left, unless a version in doubt takes its place.
    if held and (held == version or is_brief ~= "true") then
      ttl = math.max(ttl, redis.call("PTTL", key))
    end
    redis.call("SET", key, entry, "PX", ttl)
  end
end
