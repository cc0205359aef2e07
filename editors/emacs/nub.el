;;; nub.el --- nub, the coding agent, for Eglot and lsp-mode  -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "30.1"))

;;; Commentary:

;; M-x nub-chat opens the conversation; see also `nub-ask' and `nub-code-actions'.
;; Eglot gives a buffer one server, so nub gets a connection of its own for each
;; project, and this file tells it of the project's buffers.  Where lsp-mode runs,
;; nub is an add-on server instead.

;;; Code:

(require 'eglot)

(defvar nub-server-program "nub-lsp" "The program to start.")

(defconst nub--chat-file "/\\.?nub/chat/chat\\(-[0-9]+\\)?\\.md\\'")
(defvar nub--servers nil "Our connections through Eglot.")
(defvar nub--asking nil "Non-nil while a prompt of nub's is in the minibuffer.")
(defvar nub--going nil "Non-nil while the user waits to be taken to the chat.")
(defvar nub--key-at nil "When the user last pressed a key, unless that was for nub.")
(defvar-local nub--server nil "The connection that knows of this buffer.")
(defvar-local nub--uri nil "The URI under which the server knows this buffer.")
(defvar-local nub--tick nil "The version of this buffer's text that the server has.")
(defvar-local nub--outside nil
  "If no connection was found for this buffer, the newest one at that time.
The search is not repeated until another has been made.")
(defvar-local nub--marks nil "The server's diagnostics for this buffer.")
(dolist (each '(nub--server nub--uri nub--tick)) (put each 'permanent-local t))

;;;; Commands

(defun nub-chat ()
  "Go to the conversation."
  (interactive)
  (nub--say-where)
  (setq nub--going t)
  (nub--execute "nub.chat"))

(defun nub-ask (text)
  "Send TEXT to nub, which is told of the current file and region."
  (interactive "sAsk nub: ")
  (nub--say-where)
  (nub--execute "nub.ask" text))

(defun nub-send (&optional afterwards)
  "Send what you typed in the chat; with prefix AFTERWARDS, when the turn is over."
  (interactive "P")
  (nub--execute "nub.send" (if afterwards "followUp" "steer")))

(defun nub-finish ()
  "Have nub carry the change that you began by hand through the project."
  (interactive)
  (nub--execute "nub.ask" "/finish"))

(defun nub-cancel ()
  "Stop the turn."
  (interactive)
  (nub--execute "nub.cancel"))

(defun nub-approve ()
  "Have the plan carried out, as its buffer reads now."
  (interactive)
  (nub--execute "nub.ask" "/approve"))

(defun nub-code-actions ()
  "Pick one of nub's actions for the point or the region."
  (interactive)
  (if (nub--lsp-mode-p)
      (call-interactively 'lsp-execute-code-action)
    (let* ((actions (mapcar (lambda (each) (cons (plist-get each :title) each)) (nub--actions)))
           (title (nub--choose "Action" (mapcar #'car actions))))
      (eglot-execute (nub--connection) (cdr (assoc title actions))))))

(defvar-keymap nub-chat-mode-map
  "C-c C-c" #'nub-send "C-c C-k" #'nub-cancel "C-c C-a" #'nub-code-actions
  "C-c C-y" #'nub-approve "TAB" #'completion-at-point)

(define-derived-mode nub-chat-mode nil "nub"
  "The conversation with nub.  Type at its end.\n\\{nub-chat-mode-map}"
  (setq-local font-lock-defaults
              '((("^##? .*" . 'bold) ("^> .*" . 'font-lock-string-face)
                 ("^→ .*" . 'font-lock-function-name-face) ("^\\(✗\\|\\*\\*error\\).*" . 'error)
                 ("^\\*\\*\\(warning\\|nub asks\\).*" . 'warning) ("^\\(```\\|_\\|@@\\|--- \\|\\+\\+\\+ \\).*" . 'shadow)
                 ("^── type below.*" . 'font-lock-keyword-face)
                 ("^[-+].*" 0 (nub--diff-face)))
                t)
              header-line-format
              (substitute-command-keys
               "\\[nub-send] sends, \\[nub-cancel] stops, \\[nub-code-actions] has more")
              create-lockfiles nil
              backup-inhibited t
              scroll-conservatively 101)
  (auto-save-mode -1)
  (visual-line-mode)
  (add-hook 'after-change-functions #'nub--forget-changes nil t)
  (add-hook 'post-command-hook (lambda () (when nub--uri (nub--sync))) nil t)
  (add-hook 'completion-at-point-functions #'nub--complete nil t))

(defun nub--diff-face ()
  "Return the face of the matched line, if it is in a diff."
  (let ((added (eq (char-after (match-beginning 0)) ?+)))
    (save-excursion
      (save-match-data
        (and (re-search-backward "^```" nil t) (looking-at "`+diff")
             (if added 'success 'error))))))

(defun nub--forget-changes (&rest _)
  "Mark the chat as unmodified unless it holds a draft, as it is only a view."
  (without-restriction
    (save-excursion
      (goto-char (point-max))
      (skip-chars-backward " \n")
      (when (eq (char-before) ?─) (restore-buffer-modified-p nil)))))

(add-to-list 'auto-mode-alist (cons nub--chat-file #'nub-chat-mode))
;; A model's answer must not set variables or modes when the file is opened.
(add-to-list 'inhibit-local-variables-regexps nub--chat-file)

(defun nub--execute (command &rest arguments)
  "Run the server's COMMAND with ARGUMENTS."
  (setq nub--key-at nil)
  (let ((params (list :command command :arguments (vconcat arguments))))
    (condition-case failure
        (if (nub--lsp-mode-p)
            (nub--lsp-mode-execute params)
          (nub--request :workspace/executeCommand params))
      (jsonrpc-error (user-error "nub: %s" (alist-get 'jsonrpc-error-message failure))))))

(defun nub--say-where ()
  "Tell nub the current file and region.  LSP has no way but to ask for actions."
  (unless (nub--lsp-mode-p) (nub--actions)))

(defun nub--choose (prompt titles)
  "Read one of TITLES with PROMPT.  The first is the default."
  (let* ((completion-ignore-case t)
         (completion-show-help nil)
         (completions-header-format nil)
         (listed (string-join titles ", "))
         ;; Keys that were meant for a buffer must not be completed to an approval.
         (strict (member "Allow" titles))
         (completion-styles (if strict '(emacs21) (append completion-styles '(substring))))
         (table (lambda (text predicate action)
                  (if (eq action 'metadata)
                      '(metadata (display-sort-function . identity))
                    (complete-with-action action titles text predicate)))))
    (minibuffer-with-setup-hook
        (:append (if (length< listed 60) #'ignore #'minibuffer-completion-help))
      (completing-read (format-prompt "%s%s" (car titles) prompt
                                      (if (length< listed 60) (concat "\n" listed) ""))
                       table nil (if strict 'whole t) nil nil (car titles)))))

;;;; What the server asks of us

(defun nub--visit (server uri)
  "Return the buffer for URI, and tell Eglot's SERVER of it, if there is one."
  (let ((file (eglot-uri-to-path uri))
        (eglot--cached-server nil))     ; or Eglot would make SERVER the file's main one
    (with-current-buffer (or (find-buffer-visiting file)
                             (let ((enable-local-variables :safe)) (find-file-noselect file t)))
      (when server (nub--sync server))
      (current-buffer))))

(defun nub--save (server uris)
  "Save URIS for SERVER, without the hooks that format."
  (seq-doseq (uri uris)
    (with-current-buffer (nub--visit server uri)
      (when (verify-visited-file-modtime)
        (let ((before-save-hook nil) (save-silently t)) (save-buffer)))))
  '(:failed []))

(defun nub--reload (server uris)
  "Reload URIS for SERVER, unless that would lose a change."
  (seq-doseq (uri uris)
    (with-current-buffer (nub--visit server uri)
      (unless (buffer-modified-p) (revert-buffer t t t))
      (when server (nub--sync))))
  '(:failed []))

(defun nub--reload-changed (server)
  "Reload SERVER's buffers whose files have changed, unless that would lose a change."
  (dolist (buffer (buffer-list))
    (with-current-buffer buffer
      (when (and buffer-file-name
                 (if server (eq nub--server server) (bound-and-true-p lsp-managed-mode))
                 (not (derived-mode-p 'nub-chat-mode))
                 (not (buffer-modified-p))
                 (not (verify-visited-file-modtime))
                 (file-readable-p buffer-file-name))
        (revert-buffer t t t)
        (when server (nub--sync))))))

(defun nub--display (buffer)
  "Return the window of BUFFER.  If it has none, open one at the side."
  (display-buffer buffer '((display-buffer-reuse-window display-buffer-in-direction)
                           (direction . rightmost) (window-width . 0.5))))

(defun nub--show (server uri)
  "Display URI for SERVER; the chat at its end."
  (with-current-buffer (nub--visit server uri)
    (when-let* ((window (nub--display (current-buffer)))
                ((derived-mode-p 'nub-chat-mode)))
      (set-window-point window (goto-char (1- (point-max))))
      (when nub--going (run-at-time 0 nil #'select-window window))
      (setq nub--going nil)))
  '(:success t))

(defun nub--occupied-p ()
  "Return non-nil if the next key is meant for something else, such as a search."
  (or (active-minibuffer-window)
      (and nub--key-at
           (or this-command overriding-terminal-local-map (< (float-time) (+ nub--key-at 2))))))

(defun nub--prompt (message titles)
  "Show MESSAGE, and return the action with the one of TITLES that is chosen.
Return nil if the user is busy or quits.  The prompt then stays open, in the
chat and as code actions."
  (unless (nub--occupied-p)
    (setq nub--key-at nil)
    (condition-case nil
        (let ((nub--asking t) (inhibit-quit nil))
          (list :title (nub--choose message titles)))
      (quit nil))))

(defun nub--event (server type prompt)
  "Handle SERVER's event of TYPE, which may carry a PROMPT.
After a call or a turn, reload what a command or a hook has changed.  Show a
hidden chat for a new turn or prompt.  Leave the minibuffer once its prompt has
been answered elsewhere."
  (cond ((member type '("toolEnded" "turnEnded")) (nub--reload-changed server))
        ((or prompt (equal type "turnStarted"))
         (when-let* ((chat (seq-find (lambda (each) (eq (buffer-local-value 'nub--server each) server))
                                     (match-buffers '(derived-mode . nub-chat-mode)))))
           (unless (get-buffer-window chat 'visible) (nub--display chat))))
        ((and nub--asking (equal type "prompt") (active-minibuffer-window))
         (run-at-time 0 nil (lambda () (when nub--asking (abort-recursive-edit)))))))

;;;; Eglot: a second connection

(defclass nub-server (eglot-lsp-server) ())

(cl-defmethod eglot-client-capabilities :around ((_ nub-server))
  (let ((eglots (copy-tree (cl-call-next-method))))
    (plist-put (plist-get eglots :workspace)
               :workspaceEdit '(:documentChanges t :resourceOperations ["rename"]))
    (append '(:experimental (:nub (:save t)) :general (:positionEncodings ["utf-32"]))
            (map-delete (map-delete eglots :experimental) :general))))

(defun nub--connection ()
  "Return the server for this buffer, and start it if need be."
  (setq nub--servers (seq-filter #'jsonrpc-running-p nub--servers))
  (when (file-remote-p default-directory) (user-error "nub works only on local files"))
  (or (car (memq nub--server nub--servers))
      (nub--server-for default-directory)
      (let* ((chat (string-match nub--chat-file (or buffer-file-name "")))
             (default-directory (if chat (substring buffer-file-name 0 (1+ chat)) default-directory))
             (eglot-sync-connect t)
             (eglot-autoreconnect nil)
             ;; It manages a mode that no buffer has, so that it displaces no other server.
             (server (eglot '(nub--no-mode) (or (project-current) (cons 'transient default-directory))
                            'nub-server (list nub-server-program) '("nub"))))
        (push server nub--servers)
        server)))

(defun nub--server-for (file)
  "Return the running server of FILE's project."
  (seq-find (lambda (server)
              (and (jsonrpc-running-p server) (not (file-remote-p file))
                   (file-in-directory-p file (project-root (eglot--project server)))
                   (member (project-current nil (file-name-directory file))
                           (list nil (eglot--project server)))))
            nub--servers))

(defun nub--request (method params)
  "Send METHOD with PARAMS, after all that was typed."
  (let ((server (nub--connection)))
    (nub--sync-all)
    (jsonrpc-request server method params :timeout 30)))

(defun nub--sync (&optional server)
  "Tell SERVER, or the project's, what this buffer holds now."
  (unless (and nub--server (jsonrpc-running-p nub--server))
    ;; Looking for a project reads the disk, and this runs for every buffer at every pause.
    (setq nub--uri nil
          nub--server (or server (unless (eq nub--outside (car nub--servers))
                                   (nub--server-for buffer-file-name)))
          nub--outside (unless nub--server (car nub--servers))))
  (when (and nub--server (not (and nub--uri (eql nub--tick (buffer-chars-modified-tick)))))
    (let ((text (without-restriction (buffer-substring-no-properties (point-min) (point-max)))))
      (setq nub--tick (buffer-chars-modified-tick))
      (when (string-match-p "[\x3fff80-\x3fffff]" text) ; raw bytes, which JSON cannot hold
        (setq text (replace-regexp-in-string "[\x3fff80-\x3fffff]" "\ufffd" text)))
      (if nub--uri
          (jsonrpc-notify nub--server :textDocument/didChange
                          `(:textDocument (:uri ,nub--uri :version ,nub--tick)
                                          :contentChanges [(:text ,text)]))
        (setq nub--uri (eglot-path-to-uri buffer-file-name))
        (jsonrpc-notify nub--server :textDocument/didOpen
                        `(:textDocument (:uri ,nub--uri :version ,nub--tick
                                              :languageId "" :text ,text)))))))

(defun nub--sync-all ()
  "Sync every buffer; the current one last, so that it counts as such."
  (when nub--servers
    (dolist (buffer (reverse (buffer-list)))
      (with-current-buffer buffer
        (when (and buffer-file-name enable-multibyte-characters (not (nub--lsp-mode-p)))
          (nub--sync))))))

(defun nub--tell (method)
  "Send METHOD about this buffer, if a server knows of it."
  (when (and nub--uri (jsonrpc-running-p nub--server))
    (jsonrpc-notify nub--server method `(:textDocument (:uri ,nub--uri)))))

(defun nub--saved ()
  "Tell the server that this buffer was saved."
  (when nub--uri
    (nub--sync)
    (nub--tell :textDocument/didSave)))

(defun nub--closed ()
  "Tell the server that this buffer is gone, or has another name."
  (nub--tell :textDocument/didClose)
  (setq nub--uri nil nub--outside nil))

(defun nub--pressed ()
  "Note the time of a key, so that no prompt interrupts typing."
  (unless (minibufferp) (setq nub--key-at (float-time))))

(add-hook 'pre-command-hook #'nub--pressed)
(add-hook 'after-save-hook #'nub--saved)
(add-hook 'kill-buffer-hook #'nub--closed)
(add-hook 'after-set-visited-file-name-hook #'nub--closed)
(defvar nub--timer (run-with-idle-timer 0.15 t #'nub--sync-all))

(defun nub--position (point)
  "Return POINT as an LSP position."
  (without-restriction
    (save-excursion
      (goto-char point)
      (list :line (1- (line-number-at-pos)) :character (- point (pos-bol))))))

(defun nub--point (position)
  "Return the LSP POSITION as a point."
  (without-restriction
    (save-excursion
      (goto-char (point-min))
      (forward-line (plist-get position :line))
      (min (+ (point) (plist-get position :character)) (pos-eol)))))

(defun nub--range (start end)
  "Return the LSP range from START to END."
  (list :start (nub--position start) :end (nub--position end)))

(defun nub--actions ()
  "Return the code actions for the point or the region, given its problems."
  (let* ((start (if (use-region-p) (region-beginning) (point)))
         (end (if (use-region-p) (region-end) (point)))
         (problems (seq-remove (lambda (each) (eq (flymake-diagnostic-data each) 'nub))
                               (flymake-diagnostics (min start (pos-bol)) (max end (pos-eol))))))
    (nub--request
     :textDocument/codeAction
     `(:textDocument (:uri ,(if buffer-file-name (eglot-path-to-uri buffer-file-name) "untitled:"))
       :range ,(nub--range start end)
       :context (:diagnostics
                 ,(seq-into (mapcar (lambda (each)
                                      (list :message (flymake-diagnostic-text each)
                                            :range (nub--range (flymake-diagnostic-beg each)
                                                               (flymake-diagnostic-end each))))
                                    problems)
                            'vector))))))

(define-advice eglot--read-execute-code-action (:filter-args (arguments) nub)
  "List nub's actions after the main server's."
  (if (or (nth 2 arguments) (file-remote-p default-directory))
      arguments
    (cons (append (car arguments) (ignore-errors (nub--actions)) nil) (cdr arguments))))

(cl-defmethod eglot-execute :around (_server action)
  (let ((command (plist-get action :command)))
    (if (and (consp command) (string-prefix-p "nub." (plist-get command :command)))
        (apply #'nub--execute (plist-get command :command)
               (append (plist-get command :arguments) nil))
      (cl-call-next-method))))

(defun nub--complete ()
  "Complete a slash command or an @file."
  (when-let* (((not (nub--lsp-mode-p)))
              (found (nub--request :textDocument/completion
                                   (list :textDocument `(:uri ,(eglot-path-to-uri buffer-file-name))
                                         :position (nub--position (point)))))
              (items (append (plist-get found :items) nil))
              (details (mapcar (lambda (each) (cons (plist-get each :label) (plist-get each :detail)))
                               items)))
    (list (nub--point (map-nested-elt (car items) '(:textEdit :range :start))) (point)
          ;; The server has done the matching, by more than the start of a name.
          (lambda (text _predicate action)
            (pcase action
              ('t (mapcar #'car details))
              ('lambda (and (assoc text details) t))
              ('nil (if (cdr details) (try-completion "" details) (caar details)))))
          :annotation-function (lambda (label) (concat "  " (cdr (assoc label details))))
          ;; A name that is the only match is completed with no list, which would show its hint.
          :exit-function (lambda (label _status)
                           (when-let* ((detail (cdr (assoc label details))))
                             (message "%s  %s" label detail))))))

(cl-defmethod eglot-handle-request :around
  ((server nub-server) (_ (eql workspace/applyEdit)) &key edit &allow-other-keys)
  "Rename a file for SERVER, if EDIT asks for that.  Its buffer keeps its unsaved text."
  (map-let (:kind :oldUri :newUri) (aref (plist-get edit :documentChanges) 0)
    (if (not (equal kind "rename"))
        (cl-call-next-method)
      (with-current-buffer (nub--visit server oldUri)
        (rename-file (eglot-uri-to-path oldUri) (eglot-uri-to-path newUri))
        (set-visited-file-name (eglot-uri-to-path newUri) t t)
        (nub--sync server)
        '(:applied t)))))

(cl-defmethod eglot-handle-request
  ((server nub-server) (_ (eql workspace/applyEdit)) &key edit &allow-other-keys)
  (map-let (:textDocument :edits) (aref (plist-get edit :documentChanges) 0)
    (with-current-buffer (nub--visit server (plist-get textDocument :uri))
      (if (or buffer-read-only (not (memql (plist-get textDocument :version) (list nil nub--tick))))
          (list :applied :json-false
                :failureReason (if buffer-read-only "the buffer is read-only" "the text has changed"))
        (undo-boundary)
        (without-restriction
          (save-excursion
            (atomic-change-group
              (seq-doseq (each (reverse edits))
                (let ((start (nub--point (map-nested-elt each '(:range :start)))))
                  (delete-region start (nub--point (map-nested-elt each '(:range :end))))
                  (goto-char start)
                  (insert (plist-get each :newText)))))))
        (undo-boundary)
        (when (derived-mode-p 'nub-chat-mode) (setq buffer-undo-list nil))
        (nub--sync)
        '(:applied t)))))

(cl-defmethod eglot-handle-request ((server nub-server) (_ (eql nub/save)) &key uris)
  (nub--save server uris))

(cl-defmethod eglot-handle-request ((server nub-server) (_ (eql nub/reload)) &key uris)
  (nub--reload server uris))

(cl-defmethod eglot-handle-request
  ((server nub-server) (_ (eql window/showDocument)) &key uri &allow-other-keys)
  (nub--show server uri))

(cl-defmethod eglot-handle-request
  ((_ nub-server) (_ (eql window/showMessageRequest)) &key message actions &allow-other-keys)
  (or (nub--prompt message (mapcar (lambda (each) (plist-get each :title)) actions))
      (jsonrpc-error "The user will answer later")))

(cl-defmethod eglot-handle-notification
  ((server nub-server) (_ (eql nub/event)) &key type prompt &allow-other-keys)
  (nub--event server type prompt))

(cl-defmethod eglot-handle-notification
  ((_ nub-server) (_ (eql window/showMessage)) &key message &allow-other-keys)
  (unless (active-minibuffer-window) (message "%s" message)))

(cl-defmethod eglot-handle-notification
  ((_ nub-server) (_ (eql textDocument/publishDiagnostics)) &key uri diagnostics &allow-other-keys)
  (when-let* ((buffer (find-buffer-visiting (eglot-uri-to-path uri))))
    (with-current-buffer buffer
      (setq nub--marks diagnostics)
      (if (not flymake-mode)
          (nub--flymake-alone)
        (add-hook 'flymake-diagnostic-functions #'nub--flymake nil t)
        (flymake-start)))))

(defun nub--flymake-alone ()
  "Turn Flymake on without the mode's checkers, which may run what a model wrote."
  (let ((own flymake-diagnostic-functions))
    (setq-local flymake-diagnostic-functions (list #'nub--flymake))
    (flymake-mode)
    (add-hook 'flymake-mode-hook
              (lambda () (unless flymake-mode (setq flymake-diagnostic-functions own)))
              nil t)))

(defun nub--flymake (report &rest _)
  "Call Flymake's REPORT with nub's changes and findings."
  (funcall report
           (mapcar (lambda (each)
                     (flymake-make-diagnostic
                      (current-buffer)
                      (nub--point (map-nested-elt each '(:range :start)))
                      (nub--point (map-nested-elt each '(:range :end)))
                      (if (eql (plist-get each :severity) 2) :warning :note)
                      (plist-get each :message) 'nub))
                   nub--marks)))

;;;; lsp-mode: an add-on

(defun nub--lsp-mode-p ()
  "Return nub's workspace if lsp-mode talks to nub here, and nil for Eglot."
  (and (featurep 'lsp-mode)
       (lsp-find-workspace 'nub (or buffer-file-name (expand-file-name default-directory)))))

(defvar lsp--cur-workspace)
(defun nub--lsp-mode-execute (params)
  "Run the command in PARAMS through lsp-mode."
  (let ((lsp--cur-workspace (nub--lsp-mode-p)))
    ;; In version 8, `lsp-request' drops a message that comes right after its reply.
    (lsp-request-async "workspace/executeCommand" params #'ignore
                       :error-handler (lambda (it) (message "nub: %s" (lsp-get it :message))))))

(defun nub--lsp-mode-act (action)
  "Run the command of the code action ACTION."
  (apply #'nub--execute (lsp-get action :command) (append (lsp-get action :arguments) nil)))

(defun nub--lsp-mode-prompt (_ params reply)
  "Call REPLY with the answer to the prompt in PARAMS, if there is one."
  (let ((titles (mapcar (lambda (each) (lsp-get each :title)) (lsp-get params :actions))))
    (run-at-time 0 nil (lambda ()
                         (when-let* ((answer (nub--prompt (lsp-get params :message) titles)))
                           (funcall reply answer))))))

;;;; lsp-mode: the other servers

(defvar nub--reported (make-hash-table :test #'equal)
  "The latest diagnostics of each file, by the workspace that published them.")

(defun nub--note-diagnostics (workspace params)
  "Remember the diagnostics in PARAMS.  lsp-mode forgets that WORKSPACE found none."
  (setf (alist-get workspace (gethash (lsp--uri-to-path (lsp-get params :uri)) nub--reported))
        (lsp-get params :diagnostics)))

(defun nub--others (buffer)
  "Return the workspaces of BUFFER's other language servers."
  (seq-remove (lambda (each) (eq (lsp--workspace-server-id each) 'nub))
              (buffer-local-value 'lsp--buffer-workspaces buffer)))

(defun nub--started-p (buffer)
  "Return non-nil if all of BUFFER's other servers have started."
  (seq-every-p (lambda (each) (eq (lsp--workspace-status each) 'initialized)) (nub--others buffer)))

(defun nub--capability (workspace &rest keys)
  "Return what WORKSPACE's server offers under KEYS."
  (seq-reduce (lambda (table key) (and table (lsp-get table key)))
              keys (lsp--workspace-server-capabilities workspace)))

(defun nub--open-for-others (uri)
  "Return the buffer of URI, and have its language servers started."
  (with-current-buffer (nub--visit nil uri)
    (when (and (bound-and-true-p lsp--buffer-deferred) (not lsp--buffer-workspaces)) (lsp))
    (current-buffer)))

(defun nub--when (condition deadline continue)
  "Call CONTINUE once CONDITION holds, or at the time DEADLINE."
  (if (or (funcall condition) (> (float-time) deadline))
      (funcall continue)
    (run-at-time 0.03 nil #'nub--when condition deadline continue)))

(defun nub--deadline (params)
  "Return the moment at which the time that PARAMS allow is over."
  (+ (float-time) (/ (or (lsp-get params :milliseconds) 0) 1000.0)))

(defun nub--ask-other (workspace buffer method params on-result on-error)
  "Send METHOD with PARAMS to BUFFER's WORKSPACE, and call ON-RESULT or ON-ERROR."
  (with-current-buffer buffer
    (let ((lsp--cur-workspace workspace))
      (lsp-request-async method params on-result :mode 'detached :error-handler on-error))))

(defconst nub--providers
  '(("textDocument/definition" :definitionProvider) ("textDocument/references" :referencesProvider)
    ("textDocument/rename" :renameProvider) ("workspace/symbol" :workspaceSymbolProvider)
    ("workspace/willRenameFiles" :workspace :fileOperations :willRename))
  "The capability that each relayed method needs.")

(defun nub--relay (_ request reply)
  "Pass REQUEST on to the server of its file, and call REPLY with the answer."
  (let* ((buffer (nub--open-for-others (lsp-get request :uri)))
         (keys (cdr (assoc (lsp-get request :method) nub--providers)))
         (able (lambda () (seq-find (lambda (each) (apply #'nub--capability each keys))
                                    (nub--others buffer))))
         (ready (lambda ()
                  (if-let* ((workspace (funcall able)))
                      (hash-table-empty-p (lsp--workspace-work-done-tokens workspace))
                    (nub--started-p buffer)))))
    (nub--when ready (nub--deadline request)
               (lambda ()
                 (cond ((funcall able)
                        (nub--relay-to (funcall able) buffer request (funcall ready) reply))
                       ((funcall ready) (funcall reply '(:server nil)))
                       (t (funcall reply '(:server "the language server" :indexing t))))))))

(defun nub--relay-to (workspace buffer request ready reply)
  "Send REQUEST to BUFFER's WORKSPACE, which may not be READY, and call REPLY."
  (let* ((params (lsp-get request :params))
         (encoding (or (nub--capability workspace :positionEncoding) "utf-16"))
         (facts (list :server (symbol-name (lsp--workspace-server-id workspace))
                      :encoding encoding :indexing (if ready :json-false t))))
    (when-let* ((position (lsp-get params :position)))
      (lsp-put position :character (lsp-get (lsp-get request :columns) (intern (concat ":" encoding)))))
    (nub--ask-other workspace buffer (lsp-get request :method) params
                    (lambda (result) (funcall reply `(:result ,(nub--json result) ,@facts)))
                    (lambda (failure) (funcall reply `(:error ,(lsp-get failure :message) ,@facts))))))

(defun nub--json (result)
  "Return RESULT in a form that JSON takes: a list of objects becomes a vector."
  (if (and (consp result) (not (keywordp (car result)))) (vconcat result) result))

(defun nub--problems (buffer)
  "Return what the other servers report on BUFFER, or nil if none has yet."
  (when-let* ((file (buffer-file-name buffer))
              (lists (seq-filter (lambda (each) (memq (car each) (nub--others buffer)))
                                 (gethash file nub--reported))))
    (list :uri (lsp--path-to-uri file) :diagnostics (apply #'vconcat (mapcar #'cdr lists)))))

(defun nub--pull (buffers deadline continue)
  "Ask the servers that wait to be asked about BUFFERS.  Call CONTINUE by DEADLINE."
  (let ((waiting 0))
    (dolist (buffer buffers)
      (dolist (workspace (nub--others buffer))
        (when (nub--capability workspace :diagnosticProvider)
          (cl-incf waiting)
          (nub--ask-other
           workspace buffer "textDocument/diagnostic"
           `(:textDocument (:uri ,(lsp--path-to-uri (buffer-file-name buffer))))
           (lambda (report)
             (cl-decf waiting)
             (setf (alist-get workspace (gethash (buffer-file-name buffer) nub--reported))
                   (lsp-get report :items)))
           (lambda (_) (cl-decf waiting))))))
    (nub--when (lambda () (and (zerop waiting) (seq-every-p #'nub--problems (seq-filter #'nub--others buffers))))
               deadline continue)))

(defun nub--diagnostics (_ params reply)
  "Call REPLY with the other servers' diagnostics, after they have checked the files in PARAMS."
  (let ((buffers (mapcar #'nub--open-for-others (lsp-get params :check)))
        (deadline (nub--deadline params))
        (answer (lambda () (funcall reply `(:files ,(vconcat (seq-keep #'nub--problems (buffer-list))))))))
    (nub--when (lambda () (seq-every-p #'nub--started-p buffers)) deadline
               (lambda () (nub--pull buffers deadline answer)))))

(with-eval-after-load 'lsp-mode
  (advice-add 'lsp--on-diagnostics :before #'nub--note-diagnostics)
  (add-to-list 'lsp-language-id-configuration '(nub-chat-mode . "nub-chat"))
  (add-hook 'nub-chat-mode-hook (lambda () (when (nub--lsp-mode-p) (lsp))))
  (define-advice lsp--apply-text-edits (:around (apply &rest arguments) nub)
    (let ((inhibit-message (or inhibit-message (derived-mode-p 'nub-chat-mode))))
      (apply apply arguments)))
  (lsp-register-client
   (make-lsp-client
    :server-id 'nub :add-on? t :activation-fn #'always
    :new-connection (lsp-stdio-connection (lambda () (list nub-server-program)))
    ;; Version 8 counts columns in characters, and does not say so.
    :custom-capabilities '((experimental (nub (save . t) (diagnostics . t) (symbols . t)))
                           (general (positionEncodings . ["utf-32"])))
    ;; Or else it would send our commands to every server of the buffer.
    :action-handlers
    (ht<-alist (mapcar (lambda (name) (cons (format "nub.%s" name) #'nub--lsp-mode-act))
                       '(answer ask cancel chat instruct pick prompt review send)))
    :async-request-handlers
    (ht<-alist '(("window/showMessageRequest" . nub--lsp-mode-prompt)
                 ("nub/symbols" . nub--relay) ("nub/diagnostics" . nub--diagnostics)))
    :request-handlers
    (ht<-alist `(("nub/save" . ,(lambda (_ it) (nub--save nil (lsp-get it :uris))))
                 ("nub/reload" . ,(lambda (_ it) (nub--reload nil (lsp-get it :uris))))
                 ("window/showDocument" . ,(lambda (_ it) (nub--show nil (lsp-get it :uri))))))
    :notification-handlers
    (ht<-alist `(("nub/event" . ,(lambda (_ it) (nub--event nil (lsp-get it :type) (lsp-get it :prompt)))))))))

(provide 'nub)
;;; nub.el ends here
