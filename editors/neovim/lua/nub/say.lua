--- Shows messages outside the chat.
local PREFIX = "nub: "
local MORE = "… (see :Nub)"

local function at(level)
  ---@param text string
  return function(text)
    vim.notify(PREFIX .. text, level)
  end
end

--- Returns a function that cuts its message to one row, for someone who may be typing. A longer
--- one, or a second before a redraw, brings the hit-enter prompt, which swallows a key.
local function briefly(say)
  ---@param text string
  return function(text)
    local line = vim.fn.strtrans((vim.trim(text):gsub("%s+", " ")))
    local room = vim.v.echospace - #PREFIX
    if vim.fn.strwidth(line) > room then
      local width = math.max(room - vim.fn.strwidth(MORE), 1)
      line = vim.fn.matchstr(line, ("^.*\\%%<%dv"):format(width + 2)) .. MORE
    end
    vim.cmd.redraw()
    say(line)
  end
end

local info, warning = at(vim.log.levels.INFO), at(vim.log.levels.WARN)

return {
  info = info,
  warning = warning,
  brief_info = briefly(info),
  brief_warning = briefly(warning),
}
