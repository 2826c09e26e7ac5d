; The per-user installer. windows.py defines VERSION, FILES, KILOBYTES, REMOVALS, ICON, INSTALLER and PROCESSOR.
Target ${PROCESSOR}-unicode
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
; Wide enough to see that the two programs hold the same Python code.
SetCompressorDictSize 64
AllowSkipFiles off

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

!define PROGRAM "Prognosa.exe"
!define CONSOLE "prognosa-cli.exe"
!define UNINSTALLER "prognosa-uninstall.exe"
!define CLASS "Prognosa.Project"
!define CLASSES "Software\Classes"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Prognosa"
; Exit statuses, after NSIS's own 1 and 2.
!define IN_USE 3
!define BAD_FOLDER 4
!define BAD_SYSTEM 5

Name "Prognosa"
OutFile "${INSTALLER}"
BrandingText "Prognosa ${VERSION}"
InstallDir "$LOCALAPPDATA\Programs\Prognosa"
InstallDirRegKey HKCU "${ENTRY}" "InstallLocation"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_DIRECTORYPAGE_TEXT_TOP "$(Folder)"
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_TEXT "$(Finished)"
!define MUI_FINISHPAGE_RUN "$INSTDIR\${PROGRAM}"
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "$(Kept)"
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES

; The one that matches the language of Windows is used, or else the first.
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

!macro Text name english chinese
  LangString ${name} ${LANG_ENGLISH} "${english}"
  LangString ${name} ${LANG_SIMPCHINESE} "${chinese}"
!macroend
!insertmacro Text Folder \
  "Prognosa will be installed for you alone, which needs no administrator. An earlier version is replaced. Your projects and settings are kept." \
  "Prognosa 仅为当前用户安装，无需管理员权限。已安装的旧版本将被替换，您的项目和设置会保留。"
!insertmacro Text Finished \
  "Prognosa is in the Start menu.$\r$\n$\r$\nTo check that it gives the right numbers on this computer, choose Self-test in its Help menu." \
  "Prognosa 已添加到“开始”菜单。$\r$\n$\r$\n如需核对它在本机上的计算结果，请在“帮助”菜单中选择“自检”。"
!insertmacro Text Kept \
  "Prognosa will be removed from this folder. Your projects, data, settings and autosaved work are kept." \
  "将从以下文件夹卸载 Prognosa。您的项目、数据、设置和自动保存的内容会保留。"
!insertmacro Text Project "Prognosa project" "Prognosa 项目"
!insertmacro Text Running \
  "Prognosa is running, or its files may not be changed. Save your work, close it, and try again." \
  "Prognosa 正在运行，或其文件不允许更改。请保存工作并关闭它，然后重试。"
!insertmacro Text NotRemoved \
  "Some of Prognosa's files are in use and could not be removed. Restart the computer and try again." \
  "Prognosa 的部分文件正被占用，无法删除。请重新启动计算机后再试。"
!insertmacro Text ReadOnly \
  "You may not write to $INSTDIR. Choose another folder." \
  "没有写入 $INSTDIR 的权限。请选择其他文件夹。"
!insertmacro Text Portable \
  "$INSTDIR holds a portable copy of Prognosa. Choose another folder." \
  "$INSTDIR 中已有一份便携版 Prognosa。请选择其他文件夹。"
!insertmacro Text OldSystem \
  "Prognosa needs 64-bit Windows 10, version 1809 or later, or Windows 11." \
  "Prognosa 需要 64 位 Windows 10（1809 或更高版本）或 Windows 11。"

VIProductVersion "${VERSION}.0"
VIAddVersionKey /LANG=0 ProductName "Prognosa"
VIAddVersionKey /LANG=0 ProductVersion "${VERSION}"
VIAddVersionKey /LANG=0 FileVersion "${VERSION}"
VIAddVersionKey /LANG=0 FileDescription "Prognosa Setup"
VIAddVersionKey /LANG=0 LegalCopyright ""

!macro Refuse status text
  MessageBox MB_OK|MB_ICONSTOP "${text}" /SD IDOK
  ${If} ${Silent}
    SetErrorLevel ${status}
  ${EndIf}
  Abort
!macroend

; A running program cannot be opened for writing. It is never ended from here, since it may hold unsaved work.
!macro WaitForExit file
  ${DoWhile} ${FileExists} "${file}"
    ClearErrors
    FileOpen $0 "${file}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDRETRY`
      SetErrorLevel ${IN_USE}
      Quit
    ${EndIf}
  ${Loop}
!macroend

!macro WaitForPrograms folder
  !insertmacro WaitForExit "${folder}\${PROGRAM}"
  !insertmacro WaitForExit "${folder}\${CONSOLE}"
!macroend

; Only a version's own uninstaller knows its files. With _?= it runs in place, so that it can be waited for.
!macro RemoveVersionIn folder
  ${If} "${folder}" != ""
  ${AndIf} ${FileExists} "${folder}\${UNINSTALLER}"
    ClearErrors
    ExecWait '"${folder}\${UNINSTALLER}" /S _?=${folder}' $0
    ${If} ${Errors}
    ${OrIf} $0 != 0
      !insertmacro Refuse ${IN_USE} "$(NotRemoved)"
    ${EndIf}
    Delete "${folder}\${UNINSTALLER}"
    RMDir "${folder}"
  ${EndIf}
!macroend

!macro Remove file
  Delete "${file}"
  IfFileExists "${file}" 0 +2
  StrCpy $Left "yes"
!macroend

!macro AnnounceAssociation
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
!macroend

Var Earlier
Var Left

Function .onInit
  ${IfNot} ${RunningX64}
  ${OrIfNot} ${AtLeastWin10}
  ${OrIfNot} ${AtLeastBuild} 17763
    !insertmacro Refuse ${BAD_SYSTEM} "$(OldSystem)"
  ${EndIf}
  ReadRegStr $Earlier HKCU "${ENTRY}" "InstallLocation"
FunctionEnd

Function CheckFolder
  ${If} ${FileExists} "$INSTDIR\${PROGRAM}"
  ${AndIfNot} ${FileExists} "$INSTDIR\${UNINSTALLER}"
    !insertmacro Refuse ${BAD_FOLDER} "$(Portable)"
  ${EndIf}
  CreateDirectory "$INSTDIR"
  ClearErrors
  GetTempFileName $0 "$INSTDIR"
  ${If} ${Errors}
    !insertmacro Refuse ${BAD_FOLDER} "$(ReadOnly)"
  ${EndIf}
  Delete "$0"
FunctionEnd

Section
  ; A silent installation has no page that would call it.
  Call CheckFolder
  !insertmacro WaitForPrograms "$INSTDIR"
  ${If} $Earlier != ""
    !insertmacro WaitForPrograms "$Earlier"
  ${EndIf}
  !insertmacro RemoveVersionIn "$Earlier"
  !insertmacro RemoveVersionIn "$INSTDIR"

  ; The uninstaller comes first, so that an installation that is cut short can be removed or repeated.
  SetOutPath "$INSTDIR"
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  WriteRegStr HKCU "${ENTRY}" "DisplayName" "Prognosa"
  WriteRegStr HKCU "${ENTRY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" "DisplayIcon" "$INSTDIR\${PROGRAM}"
  WriteRegStr HKCU "${ENTRY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" "UninstallString" '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${ENTRY}" "QuietUninstallString" '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${ENTRY}" "EstimatedSize" ${KILOBYTES}
  WriteRegDWORD HKCU "${ENTRY}" "NoModify" 1
  WriteRegDWORD HKCU "${ENTRY}" "NoRepair" 1
  File /r "${FILES}"

  CreateShortcut "$SMPROGRAMS\Prognosa.lnk" "$INSTDIR\${PROGRAM}"
  WriteRegStr HKCU "${CLASSES}\.prognosa" "" "${CLASS}"
  WriteRegStr HKCU "${CLASSES}\${CLASS}" "" "$(Project)"
  WriteRegStr HKCU "${CLASSES}\${CLASS}\DefaultIcon" "" "$INSTDIR\${PROGRAM},0"
  WriteRegStr HKCU "${CLASSES}\${CLASS}\shell\open\command" "" '"$INSTDIR\${PROGRAM}" "%1"'
  !insertmacro AnnounceAssociation
SectionEnd

Section Uninstall
  !insertmacro WaitForPrograms "$INSTDIR"
  ; The working folder cannot be removed.
  SetOutPath "$TEMP"
  !include /CHARSET=UTF8 "${REMOVALS}"
  ${If} $Left != ""
    !insertmacro Refuse ${IN_USE} "$(NotRemoved)"
  ${EndIf}
  Delete "$INSTDIR\${UNINSTALLER}"
  RMDir "$INSTDIR"

  ; The uninstaller of a copied folder leaves the entries of the installed one.
  ReadRegStr $0 HKCU "${ENTRY}" "InstallLocation"
  ${If} $0 == $INSTDIR
    Delete "$SMPROGRAMS\Prognosa.lnk"
    ReadRegStr $0 HKCU "${CLASSES}\.prognosa" ""
    ${If} $0 == "${CLASS}"
      DeleteRegKey HKCU "${CLASSES}\.prognosa"
    ${EndIf}
    DeleteRegKey HKCU "${CLASSES}\${CLASS}"
    DeleteRegKey HKCU "${ENTRY}"
    !insertmacro AnnounceAssociation
  ${EndIf}
SectionEnd
