-- Sends the HTTP requests in the file "requests", which has a NUL after each, evenly at random or,
-- with the argument "in-order", in turn. The word SERIAL in one becomes a new number each time.

local requests = {}
local has_serials = false
local is_in_order = false
local sent = 0

function init(arguments)
  is_in_order = arguments[1] == "in-order"
  local all = io.open("requests"):read("*a")
  for text in all:gmatch("(%Z+)%z") do
    requests[#requests + 1] = text
  end
  has_serials = all:find("SERIAL", 1, true)
  math.randomseed(os.time())
end

function request()
  local chosen = requests[is_in_order and sent % #requests + 1 or math.random(#requests)]
  sent = sent + 1
  return has_serials and (chosen:gsub("SERIAL", sent)) or chosen
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests": %d, "seconds": %f, "p99_seconds": %f, "errors": %d}',
    summary.requests,
    summary.duration / 1e6,
    latency:percentile(99) / 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
