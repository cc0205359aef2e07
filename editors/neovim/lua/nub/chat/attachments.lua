--- Makes the attachments that go along with a message.
local buffers = require("nub.buffers")
local server = require("nub.server")

local api = vim.api
local M = {}

---@class nub.Attachment
---@field name string
---@field uri? string
---@field text? string Of a buffer that is no file.
---@field range? lsp.Range
---@field content? string The lines of the range, as they were when they were attached.

local function name_of(path)
  return vim.fs.relpath(server.root, path) or path
end

---@param path string
---@return nub.Attachment
function M.of_file(path)
  return { name = name_of(path), uri = vim.uri_from_fname(path) }
end

--- Returns an attachment of those lines or else the whole buffer, or nil if there is no text.
---@param buf integer
---@param first? integer From 1.
---@param last? integer
---@return nub.Attachment?
function M.of_buffer(buf, first, last)
  local lines = api.nvim_buf_get_lines(buf, (first or 1) - 1, last or -1, false)
  local uri = buffers.uri(buf)
  local is_blank = not (buffers.is_file(buf) or table.concat(lines):find("%S"))
  if is_blank or not uri then
    local text = table.concat(lines, "\n")
    local name = #lines == 1 and "1 line" or #lines .. " lines"
    return text:find("%S") and { name = name, text = text } or nil
  end
  local name = api.nvim_buf_get_name(buf)
  local attachment = name ~= "" and M.of_file(name) or { name = "[No Name]", uri = uri }
  if first and last then
    attachment.name = attachment.name .. ":" .. first .. (last > first and "-" .. last or "")
    attachment.range = {
      start = { line = first - 1, character = 0 },
      ["end"] = { line = last, character = 0 },
    }
    attachment.content = table.concat(lines, "\n") .. "\n"
  end
  return attachment
end

--- Returns an attachment in the protocol's form.
---@param attachment nub.Attachment
---@return table
function M.encode(attachment)
  local encoded = vim.deepcopy(attachment) --[[@as table]]
  encoded.name = nil
  return encoded
end

return M
