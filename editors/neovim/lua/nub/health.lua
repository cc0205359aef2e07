--- `:checkhealth nub`
local config = require("nub.config")
local server = require("nub.server")

local M = {}

local START_MILLISECONDS = 20000

--- Returns why the server does not start, if so. With its input closed, it should end in silence.
local function start_failure(cmd)
  local ok, result = pcall(function()
    return vim.system(cmd, { text = true }):wait(START_MILLISECONDS)
  end)
  if not ok then
    return tostring(result)
  elseif result.stderr ~= "" or result.code > 1 or result.signal ~= 0 then
    return vim.trim(("status %d %s"):format(result.code, result.stderr))
  end
end

function M.check()
  local health = vim.health
  local options, mistakes = config.read()
  health.start("nub")
  for _, mistake in ipairs(mistakes) do
    health.error(mistake, "See :help nub-options")
  end
  if #mistakes == 0 then
    health.ok("the options are valid")
  end

  local program = vim.fn.exepath(options.cmd[1])
  local failure = program ~= "" and start_failure(options.cmd)
  if program == "" then
    health.error(server.missing(options.cmd[1]))
  elseif failure then
    health.error(("%s does not start: %s"):format(program, failure), "Install nub again.")
  else
    health.ok("the server starts: " .. program)
  end

  if #require("nub.chat.markdown").marks("# heading") > 0 then
    health.ok("Markdown is highlighted")
  else
    health.warn("Markdown is shown plain", "Install the markdown and markdown_inline parsers.")
  end
  health.info(server.client and "running in " .. server.root or "not running; :Nub starts it")
  health.info("its errors go to " .. vim.lsp.log.get_filename())
  health.info("`nub doctor` checks the configuration and the model")
end

return M
