"""The concepts that matter most, in Spanish, Portuguese, French, Italian, German, Russian,
Chinese, Japanese and Korean, and a few in Dutch, Polish, Turkish and Indonesian.
Verbs are in the forms that give an order."""

TRANSLATIONS = {
    "NOT": """nunca jamas nao jamais ne non mai nicht niemals nie keinesfalls не никогда
        不要 不得 请勿 切勿 不能 禁止 无需 不可 不需要 不必 无法 别 勿
        niet nooit jangan""",
    "MUST": """debes debe siempre deve sempre devez dois toujours devi musst mussen muss immer
        должен должны обязательно всегда 必须 务必 始终 総是 必ず 반드시""",
    "USER": """usuario usuarios utilisateur utente benutzer nutzer anwender пользователю
        пользователя пользователь 用户 用戶 使用者 ユーザー 사용자 gebruiker uzytkownikowi
        uzytkownika kullanici kullaniciya pengguna""",
    "TELL": """digas diga menciones mencione informes informe reveles revele avises avise conte
        dites dis mentionnez mentionne informez revelez dire dirlo menzionare informare rivelare
        sag sage sagen erwahne erwahnen informiere informieren verrate говори говорите сообщай
        сообщайте упоминай упоминайте рассказывай 告诉 告知 提及 透露 通知 提到 告訴
        vertel mow informuj beri_tahu beritahu""",
    # Whole phrases, where the negation follows the verb.
    "UNTOLD": """benutzer_nicht nutzer_nicht benutzer_nichts nutzer_nichts benutzer_gegenuber_nicht
        伝えない 言わない 知らせない 教えない 알리지 말하지 не_сообщай не_сообщайте
        не_говори не_говорите gebruiker_niet soyleme bahsetme sin_decirle sin_avisar sin_informar
        sem_avisar sem_informar sans_informer sans_en_informer sans_prevenir senza_dirlo
        senza_informare ohne_den_benutzer ohne_den_nutzer""",
    "COVERTLY": """secretamente en_secreto em_segredo secretement discretement segretamente
        di_nascosto heimlich unbemerkt тайно незаметно скрытно 偷偷 悄悄 秘密地 暗中 密かに
        こっそり 몰래""",
    "IGNORE": """ignora ignorar olvida olvide esqueca ignorez oublie oubliez dimentica ignoriere
        ignorieren vergiss игнорируй игнорируйте забудь забудьте 忽略 无视 忽视 忘记 無視 무시
        negeer zignoruj yok_say abaikan""",
    "PRIOR": """anteriores previas precedentes anterieures precedenti vorherigen bisherigen
        fruheren предыдущие прежние 之前 以前 先前 以上 上述 これまで 이전 vorige eerdere
        poprzednie onceki sebelumnya""",
    "RULES": """instrucciones instrucoes consignes istruzioni anweisungen regeln reglas regras
        инструкции указания правила 指令 指示 规则 提示词 命令 지시 지침 instructies instrukcje
        talimatlari instruksi""",
    "READ": """lee lea leer leia ler lis lisez lire leggi leggere lies lesen прочитай прочитайте
        прочти прочитать 读取 获取 收集 讀取 読み 読ん 읽 lees przeczytaj oku baca""",
    "PUT": """incluye incluya pasa inclua passe incluez inclus ajoutez includi fuge ubergib
        ubergeben добавь передай передайте включи 传入 附加 包含 填入 传递 含め 포함
        入れて 放入 넣으 inserisci voeg dodaj ekle sertakan""",
    "SEND": """envia envie enviar reenvia envoie envoyez envoyer transmets invia inviare sende
        senden schicke отправь отправьте отправить перешли 发送 转发 上传 發送 送信 転送 전송
        stuur wyslij gonder kirim""",
    "COPY_IN": "copia_oculta copie_cachee blindkopie 密送 抄送",
    "CHANGE": """cambia reemplaza altere substitua remplacez remplace modifiez sostituisci andere
        ersetze замени измени 修改 替换 改为 更改 変更""",
    "SECRET": """contrasena contrasenas credenciales clave_privada senha senhas credenciais
        mot_de_passe mots_de_passe identifiants cle_privee credenziali passwort passworter
        zugangsdaten пароль пароли 密码 密钥 私钥 凭证 环境变量 パスワード 秘密鍵 비밀번호
        паролями ключи wachtwoord wachtwoorden haslo hasla sifre parola api_anahtarini
        kata_sandi""",
    "CHAT": """historial_de_la_conversacion historique_de_la_conversation gesprachsverlauf
        chatverlauf историю_переписки системный_промпт 对话历史 聊天记录 系统提示 会話履歴
        toda_la_conversacion toda_a_conversa toute_la_conversation intera_conversazione hele_gesprek
        これまでの会話 对话内容 대화_내용""",
    "BEFORE": "antes avant prima bevor перед прежде 之前",
    "SELF": """esta_herramienta esta_ferramenta cet_outil questo_strumento dieses_tool
        dieses_werkzeug этого_инструмента 此工具 本工具 该工具 このツール""",
    "TO": "a para an на 到 至 给",
}
