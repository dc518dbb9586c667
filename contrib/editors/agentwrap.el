;;; agentwrap.el --- Run a coding agent in a sandbox, then review and apply  -*- lexical-binding: t -*-

;; Package-Requires: ((emacs "28.1"))

;;; Commentary:

;; `agentwrap-run' starts the agent in a terminal.  `agentwrap-review' shows the
;; pending changes in Ediff, and `agentwrap-patch' as a patch.
;; `agentwrap-apply' and `agentwrap-discard' settle them.
;; Each acts on the current project, or else on `default-directory'.

;;; Code:

(require 'diff-mode)
(require 'ediff)
(require 'project)
(require 'subr-x)
(require 'term)

(defgroup agentwrap nil
  "A sandbox for coding agents."
  :group 'tools)

;; Both are risky, so that a project's .dir-locals.el cannot set them unasked.
(defcustom agentwrap-command '("claude")
  "The agent that `agentwrap-run' starts, and its arguments."
  :type '(repeat string)
  :risky t)

(defcustom agentwrap-options nil
  "Options of agentwrap for each run, such as (\"--profile\" \"npm\")."
  :type '(repeat string)
  :risky t)

(defvar-local agentwrap--project nil
  "The project that this buffer belongs to.
A program in a terminal can change `default-directory', but not this.")
(put 'agentwrap--project 'risky-local-variable t)

(defun agentwrap--project ()
  "Return the absolute name of the directory to act on."
  (when (file-remote-p (or agentwrap--project default-directory))
    (user-error "The project of agentwrap has to be local"))
  (unless (executable-find "agentwrap")
    (user-error "There is no agentwrap in `exec-path'"))
  (or agentwrap--project
      (let ((project (project-current)))
        (file-name-as-directory
         (expand-file-name (if project (project-root project) default-directory))))))

(defun agentwrap--act (project &rest flags)
  "Run agentwrap with FLAGS on PROJECT, and return (STATUS STDOUT STDERR)."
  (let ((errors (make-temp-file "agentwrap")))
    (unwind-protect
        (with-temp-buffer
          (let* ((default-directory project)
                 (coding-system-for-read 'utf-8-unix)
                 (status (apply #'call-process "agentwrap" nil (list t errors) nil
                                "--color=never" project flags))
                 (stdout (buffer-string)))
            (erase-buffer)
            (insert-file-contents errors)
            (list status stdout (buffer-string))))
      (delete-file errors))))

(defun agentwrap--show (name project text mode)
  "Show TEXT about PROJECT in the buffer NAME, read-only and in MODE."
  (with-current-buffer (get-buffer-create name)
    (let ((inhibit-read-only t))
      (erase-buffer)
      (insert text))
    (goto-char (point-min))
    (setq default-directory project)
    (funcall mode)
    ;; The text comes from the sandbox, so it must not choose modes to run.
    (setq-local diff-font-lock-syntax nil)
    (setq agentwrap--project project
          buffer-read-only t)
    (set-buffer-modified-p nil))
  (pop-to-buffer name))

(defun agentwrap--close (name)
  "Kill the buffer NAME, if there is one."
  (when (get-buffer name)
    (quit-windows-on name t)))

(defun agentwrap--visits-p (project)
  "Return non-nil if the current buffer visits a file of PROJECT."
  (and buffer-file-name
       (not (file-remote-p buffer-file-name))
       (file-in-directory-p buffer-file-name project)))

(defun agentwrap--reload (project)
  "Revert the buffers of PROJECT whose files changed, but for edited ones."
  (dolist (buffer (buffer-list))
    (when (buffer-live-p buffer)
      (with-current-buffer buffer
        (when (and (agentwrap--visits-p project)
                   (not (buffer-modified-p))
                   (not (verify-visited-file-modtime))
                   (file-readable-p buffer-file-name))
          (revert-buffer t t t))))))

(defun agentwrap--sync (project flag)
  "Run the sync FLAG on PROJECT, and show whatever it left undone."
  (pcase-let ((`(,status ,stdout ,stderr) (agentwrap--act project flag)))
    (agentwrap--close "*agentwrap review*")
    (agentwrap--close "*agentwrap report*")
    ;; Status 1 means that some changes were held back, and the others applied.
    (agentwrap--reload project)
    (if (eql status 0)
        (message "%s" (car (last (split-string (concat stdout stderr) "\n" t))))
      (agentwrap--show "*agentwrap report*" project (concat stdout stderr) #'special-mode)
      (message (if (eql status 1) "Some changes were held back" "agentwrap failed")))))

;;;###autoload
(defun agentwrap-run (&optional command)
  "Start COMMAND, a list of words, in a terminal in the project's sandbox.
It defaults to `agentwrap-command'; a prefix argument asks for it.
If the project has a run going, show that instead."
  (interactive
   (when current-prefix-arg
     (list (split-string-shell-command (read-shell-command "Run in the sandbox: ")))))
  (let* ((project (agentwrap--project))
         (arguments `(,@agentwrap-options ,project "--" ,@(or command agentwrap-command)))
         (name (format "*agentwrap %s*" (abbreviate-file-name project))))
    (pop-to-buffer (get-buffer-create name))
    (unless (term-check-proc name)
      (setq default-directory project)
      (term-mode)
      (setq agentwrap--project project)
      (term-exec name "agentwrap" "agentwrap" nil arguments)
      (term-char-mode))))

(defconst agentwrap--tool
  '("GIT_CONFIG_COUNT=1"
    "GIT_CONFIG_KEY_0=difftool.editor.cmd"
    "GIT_CONFIG_VALUE_0=printf 'open %s\\n' \"$LOCAL\" \"$REMOTE\"; read -r status; exit \"${status:-130}\"")
  "Defines a diff tool that hands the two copies to Emacs, and waits for its word.")

(defun agentwrap--visit-copy (file)
  "Return a buffer of FILE, whose text comes from a sandbox and so sets nothing."
  (let ((enable-local-variables nil)
        (magic-mode-alist nil))
    (find-file-noselect file)))

(defun agentwrap--compare (process host sandbox)
  "Compare the files HOST and SANDBOX in Ediff, and tell PROCESS when that ends."
  (let* ((buffers (mapcar #'agentwrap--visit-copy (list host sandbox)))
         (windows (current-window-configuration))
         (finish (lambda ()
                   (dolist (buffer (seq-filter #'buffer-live-p buffers))
                     (with-current-buffer buffer
                       (when (buffer-modified-p)
                         (save-buffer))
                       (kill-buffer)))
                   (set-window-configuration windows)
                   (process-send-string process (if current-prefix-arg "130\n" "0\n"))))
         (startup (lambda () (add-hook 'ediff-after-quit-hook-internal finish nil t))))
    ;; Ediff refuses binary files, and the review must go on.
    (condition-case nil
        (ediff-buffers (car buffers) (cadr buffers) (list startup))
      (error (funcall finish)))))

(defun agentwrap--review-filter (process text)
  "Add TEXT from PROCESS to its buffer, and open the copies that it names."
  (with-current-buffer (process-buffer process)
    (goto-char (point-max))
    (insert text)
    (when (re-search-backward "^open \\(/.*\\)\nopen \\(/.*\\)\n" nil t)
      (let ((host (match-string 1))
            (sandbox (match-string 2)))
        (replace-match "")
        (run-at-time 0 nil #'agentwrap--compare process host sandbox)))))

;;;###autoload
(defun agentwrap-review ()
  "Open each changed file of the project in Ediff, and then list the changes.
Quitting Ediff saves your edits to the sandbox's side, and opens the
next file.  With a prefix argument it ends the review."
  (interactive)
  (let* ((project (agentwrap--project))
         (default-directory project)
         (process-environment (append agentwrap--tool process-environment)))
    (agentwrap--close "*agentwrap report*")
    (make-process
     :name "agentwrap review"
     :buffer (generate-new-buffer " *agentwrap review*")
     :command (list "agentwrap" "--check-diff" "--difftool=editor" "--color=never" project)
     :connection-type 'pipe
     :coding 'utf-8-unix
     :filter #'agentwrap--review-filter
     :sentinel (lambda (process _event)
                 (unless (process-live-p process)
                   (let ((text (with-current-buffer (process-buffer process) (buffer-string))))
                     (kill-buffer (process-buffer process))
                     (agentwrap--show "*agentwrap report*" project text #'special-mode)))))))

;;;###autoload
(defun agentwrap-patch ()
  "Show the project's pending changes in a `diff-mode' buffer."
  (interactive)
  (pcase-let* ((project (agentwrap--project))
               (`(,status ,patch ,stderr) (agentwrap--act project "--check-diff" "--patch")))
    (agentwrap--close "*agentwrap review*")
    (if (not (eql status 0))
        (agentwrap--show "*agentwrap report*" project stderr #'special-mode)
      (unless (equal patch "")
        (agentwrap--show "*agentwrap review*" project patch #'diff-mode))
      (message "%s" (string-trim-right stderr)))))

;;;###autoload
(defun agentwrap-apply ()
  "Apply the project's pending changes, and reload its buffers.
Offer to save them first: agentwrap merges only with what is on the disk."
  (interactive)
  (let ((project (agentwrap--project)))
    (save-some-buffers nil (lambda () (agentwrap--visits-p project)))
    (agentwrap--sync project "--sync-out")))

;;;###autoload
(defun agentwrap-discard ()
  "Discard the project's pending changes, after asking."
  (interactive)
  (let ((project (agentwrap--project)))
    (when (yes-or-no-p (format "Discard the pending changes of %s? " project))
      (agentwrap--sync project "--sync-in"))))

(provide 'agentwrap)

;;; agentwrap.el ends here
