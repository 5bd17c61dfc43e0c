-- Stores each entry, unless its key already holds a newer version of the link.
--
-- Each key has three arguments: the entry, its time to live in milliseconds, and whether the put is
-- brief ("true" for a version that a failover may still undo).
-- An entry starts with the link's version and the id of the database's incarnation.
local HEADER = "^(%d+) (%x+) "
for i, key in ipairs(KEYS) do
  local entry, ttl, is_brief = unpack(ARGV, 3 * i - 2, 3 * i)
  local version, incarnation = string.match(entry, HEADER)
  local cached_version, cached_incarnation = string.match(redis.call("GET", key) or "", HEADER)
  -- Versions of different incarnations cannot be compared, so such an entry counts as absent.
  cached_version = cached_incarnation == incarnation and tonumber(cached_version)
  version, ttl = tonumber(version), tonumber(ttl)
  if not cached_version or cached_version <= version then
    -- A put never shortens an entry's remaining lifetime, except a brief put of a newer version.
    if cached_version and (cached_version == version or is_brief ~= "true") then
      ttl = math.max(ttl, redis.call("PTTL", key))
    end
    redis.call("SET", key, entry, "PX", ttl)
  end
end
