--- Lines with their highlights, built up a line at a time.

--- Row and column within the block, then the options of an extmark.
---@alias nub.Mark { [1]: integer, [2]: integer, [string]: any }

--- What `<CR>` does on a line.
---@alias nub.Target { path?: string, line?: integer, choice?: integer, subcommand?: string }

---@class nub.View
---@field lines string[]
---@field marks nub.Mark[]
---@field targets table<integer, nub.Target> By row.
---@field gap integer Blank lines at the start of `lines`, which rows do not count.
local View = {}
View.__index = View

local DIFF_GROUPS = { ["+"] = "NubAdded", ["-"] = "NubRemoved" }

---@return nub.View
function View.new()
  return setmetatable({ lines = {}, marks = {}, targets = {}, gap = 0 }, View)
end

---@param text string
---@return string[]
function View.split(text)
  return text == "" and {} or vim.split(text:gsub("\n$", ""), "\n", { plain = true })
end

--- Adds one line, from parts that are each a text and perhaps its highlight.
---@param ... { [1]: string, [2]?: string }
function View:line(...)
  local line = ""
  for _, part in ipairs({ ... }) do
    local start = #line
    line = line .. part[1]:gsub("\n", " ")
    if part[2] then
      table.insert(self.marks, { #self.lines, start, end_col = #line, hl_group = part[2] })
    end
  end
  table.insert(self.lines, line)
end

--- Says what `<CR>` does on the last line.
---@param target? nub.Target
function View:target(target)
  self.targets[#self.lines - 1] = target
end

--- Gives the last line a background.
---@param group string
function View:shade(group)
  table.insert(self.marks, { #self.lines - 1, 0, line_hl_group = group })
end

---@param lines string[]
---@param group? string
---@param indent? string
function View:text(lines, group, indent)
  local first = #self.lines
  for _, line in ipairs(lines) do
    table.insert(self.lines, (indent or "") .. line)
  end
  if group and #lines > 0 then
    table.insert(self.marks, { first, 0, end_row = #self.lines, hl_group = group })
  end
end

--- Returns each line of a unified diff. One in a hunk has its sign and its place in the new file.
local function parse(diff)
  local rows = {}
  local path
  local number = 0 -- of the line in the new file
  local left = 0 -- the hunk's remaining lines, on both sides together
  for index, line in ipairs(View.split(diff)) do
    local old, start, new = line:match("^@@ %-%d+,?(%d*) %+(%d+),?(%d*)")
    local sign = left > 0 and line:match("^[ +-]") or nil
    rows[index] = { text = line, sign = sign, target = sign and { path = path, line = number } }
    if sign then
      number = number + (sign == "-" and 0 or 1)
      left = left - (sign == " " and 2 or 1)
    elseif start then
      number = tonumber(start) or 0
      left = (tonumber(old) or 1) + (tonumber(new) or 1)
    else
      path = line:match("^%+%+%+ b/(.*)") or path
    end
  end
  return rows
end

--- Adds every line of a diff or, if `brief`, only the changes and the lines next to them.
---@param diff string
---@param brief? boolean
function View:diff(diff, brief)
  local rows = parse(diff)
  local last_shown
  local function is_change(index)
    return DIFF_GROUPS[(rows[index] or {}).sign]
  end
  for index, row in ipairs(rows) do
    local group = is_change(index)
    local is_beside = row.sign
      and row.text:find("%S")
      and (is_change(index - 1) or is_change(index + 1))
    if group or is_beside or not brief then
      if last_shown and last_shown < index - 1 then
        self:line({ "  ⋮", "NubMuted" })
      end
      if group then
        self:line({ "  " }, { row.sign, group .. "Sign" }, { row.text:sub(2) })
        self:shade(group)
      else
        self:line({ "  " .. row.text, row.sign and "NubMuted" })
      end
      self:target(row.target)
      last_shown = index
    end
  end
end

return View
