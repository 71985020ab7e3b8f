-- Drives Neovim's own client in a Python file. Arguments: the file, then the server's command.
local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 20), 'timed out waiting for ' .. what)
end

local command = vim.list_slice(arg, 2)
vim.lsp.config('treespec', { cmd = command, filetypes = { 'python' }, root_markers = { '.git' } })
vim.lsp.enable('treespec')
vim.cmd.edit(vim.fn.fnameescape(arg[1]))

wait_for('a diagnostic', function() return #vim.diagnostic.get(0) > 0 end)
local found = vim.diagnostic.get(0)[1]
local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
local seen = { code = found.code, marked = text[1] }

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true })
wait_for('the fix', function() return #vim.diagnostic.get(0) == 0 end)
seen.fixed = vim.api.nvim_get_current_line()

vim.fn.search('model.pt2')
vim.lsp.buf.hover()
wait_for('the hover', function() return vim.b.lsp_floating_preview ~= nil end)
local hover = vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview)
seen.hover = table.concat(vim.api.nvim_buf_get_lines(hover, 0, -1, true), '\n')

vim.lsp.get_clients()[1]:stop()
wait_for('the server to stop', function() return #vim.lsp.get_clients() == 0 end)
io.stdout:write(vim.json.encode(seen), '\n')
