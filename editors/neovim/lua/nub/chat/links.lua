--- Finds the file that a line of the chat names.
local server = require("nub.server")

local M = {}

local LONGEST_PATH = 300

---@param name string
---@return string? path
function M.resolve(name)
  local path = vim.fs.normalize(name, { expand_env = false })
  path = vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(server.root, path)
  return (vim.uv.fs_stat(path) or {}).type == "file" and path or nil
end

--- Returns the path that ends at `stop`. It may hold spaces, so the disk says where it starts.
local function path_before(text, stop)
  for start = math.max(stop - LONGEST_PATH, 1), stop do
    local at_edge = start == 1 or text:find("^[%s`'\"(%[<*@=]", start - 1)
    local path = at_edge and M.resolve(text:sub(start, stop))
    if path then
      return path, start
    end
  end
end

--- Returns the `path:line` or path under the cursor, or else the first `path:line` in the text.
---@param text string
---@param cursor integer A byte, from 1.
---@return { path: string, line?: integer, column?: integer }?
function M.find(text, cursor)
  local first
  for _, pattern in ipairs({ "():(%d+):?(%d*)()", '()", line (%d+)(%d*)()', "()#L(%d+)(%d*)()" }) do
    for colon, line, column, stop in text:gmatch(pattern) do
      local path, start = path_before(text, colon - 1)
      local place = path and { path = path, line = tonumber(line), column = tonumber(column) }
      if place and start <= cursor and cursor < stop then
        return place
      end
      first = first or place
    end
  end
  local word = text:match("^[^%s`'\"()<>*,;:]*", cursor):gsub("%.+$", "")
  local path = path_before(text, cursor + #word - 1)
  return path and { path = path } or first
end

return M
