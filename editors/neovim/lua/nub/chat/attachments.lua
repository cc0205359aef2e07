--- Makes the attachments that go along with a message.
local buffers = require("nub.buffers")
local server = require("nub.server")

local api = vim.api
local M = {}

---@class nub.Attachment
---@field name string
---@field uri? string
---@field text? string Of a buffer that is no file.
---@field buf? integer
---@field mark? integer Keeps hold of the lines while the user edits on.

local namespace = api.nvim_create_namespace("nub.attachments")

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
  if not buffers.is_file(buf) then
    local text = table.concat(lines, "\n")
    local name = #lines == 1 and "1 line" or #lines .. " lines"
    return text:find("%S") and { name = name, text = text } or nil
  end
  local attachment = M.of_file(api.nvim_buf_get_name(buf))
  if first and last then
    attachment.name = attachment.name .. ":" .. first .. (last > first and "-" .. last or "")
    attachment.buf = buf
    attachment.mark = api.nvim_buf_set_extmark(
      buf,
      namespace,
      first - 1,
      0,
      { end_row = last - 1, end_col = #lines[#lines] }
    )
  end
  return attachment
end

--- Returns an attachment in the protocol's form, with its lines where they are now.
---@param attachment nub.Attachment
---@return table
function M.encode(attachment)
  local buf = attachment.buf
  local encoded = { uri = attachment.uri, text = attachment.text }
  if buf and api.nvim_buf_is_loaded(buf) then
    local mark = api.nvim_buf_get_extmark_by_id(buf, namespace, attachment.mark, { details = true })
    encoded.range = mark[1]
      and {
        start = { line = mark[1], character = 0 },
        ["end"] = { line = mark[3].end_row + 1, character = 0 },
      }
  end
  return encoded
end

return M
