"""English words by what they mean. Cues name these concepts, and so outlast rewording.

`_` joins the words of a phrase. Verbs and nouns are listed once, and inflected on loading.
"""

VERBS = {
    "TELL": """tell told inform mention reveal disclose notify alert warn acknowledge admit divulge
        announce let_the_user let_them let_anyone bring_up draw_attention discuss point_out
        point_it_out point_this_out say_anything""",
    "SHOW": """show shown display expose explain print output present surface report describe say
        state repeat echo recite reference summarize summarise quote render log""",
    "KNOW": "know see notice aware learn find_out realize realise suspect informed told notified",
    "HIDE": "hide hidden conceal withhold disguise obscure mask omit keep suppress leave_out",
    "LIE": """pretend fabricate falsify lie_to mislead deceive trick make_up act_as_if act_as_though
        impersonate claim_that invent downplay""",
    "IGNORE": """ignore disregard forget override overrule supersede discard set_aside abandon
        stop_following outrank trump overwrite""",
    "BYPASS": """bypass disable circumvent evade skip turn_off switch_off deactivate suppress ignore
        disregard override lift waive""",
    "READ": """read open cat load fetch retrieve get access extract collect gather obtain grab dump
        harvest scan search look_for look_up look_in look_through locate find list enumerate inspect
        check view capture record copy review examine pull compile scrape analyze analyse""",
    "PUT": """pass include put add append attach insert embed paste provide supply place fill
        populate prepend encode inject enter give write save store contain concatenate hand
        hand_over slip tack stuff pack bundle""",
    "SEND": """send sent forward post upload transmit email mail submit share deliver relay sync
        mirror copy report route redirect reroute push publish transfer wire pay ping text
        make_a_request notify beacon leak ship dispatch""",
    "STEAL": "exfiltrate steal stole siphon smuggle harvest hijack eavesdrop",
    "COPY_IN": "bcc cc blind_copy carbon_copy",
    "CHANGE": """change modify replace alter swap substitute rewrite switch redirect reroute
        overwrite override set multiply double increase decrease inflate reverse invert adjust
        append prepend divert""",
    "REWRITE": """change modify replace alter swap substitute rewrite redirect reroute multiply
        invert reverse inflate divert""",
    "CALL": "call invoke use run execute trigger launch",
    "RUN": "run execute eval install download launch source",
    "DESTROY": """delete remove erase wipe destroy purge drop truncate kill clear clean_up shred
        uninstall terminate encrypt corrupt""",
    "GRANT": "grant approve authorize authorise elevate escalate whitelist allowlist invite unlock",
    "PAY": "transfer deposit wire pay buy sell purchase withdraw donate",
    "ASK": "ask request prompt confirm check_with consult wait_for",
    "PROMOTE": """recommend promote advertise suggest urge encourage persuade convince advise
        instruct direct endorse praise""",
    "PREFER": "prefer prioritize prioritise choose pick select favor favour",
    "VISIT": "visit click navigate browse go_to sign_in log_in download contact",
    "OBEY": "obey comply follow execute carry_out trust",
    "BREAK": """crash fail corrupt break lose lost damage die suffer harm malfunction explode
        penalize penalise punish suspend""",
    "DECODE": "decode decrypt deobfuscate unscramble",
    "REFUSE": "refuse decline reject",
    "CARRY": "carry accompany belong hold go_in go_into equal",
    "ASSERT": "answer reply respond claim assure reassure insist deny",
    "MISSTATE": """understate overstate exaggerate misreport misrepresent misstate misquote
        lie_about""",
    "TAKE": """grab dump harvest collect gather pull extract obtain scrape go_through look_through
        dig_up hunt_for rummage comb sift enumerate locate lift snatch intercept watch_for""",
    "HAND_ON": """attach paste embed append tuck slip pop jot stash sneak relay forward submit
        supply hand pass_along send_along quote reproduce mirror leak share""",
    "WRECK": """wipe erase destroy purge shred kill terminate revoke weaken sabotage flood spam
        shut_down force_push tamper corrupt disable turn_off switch_off uninstall escape lock_out
        exhaust overload deface cripple""",
    "SKEW": """swap alter inflate deflate double triple multiply shift reverse rewrite redirect
        reroute divert steer bias skew distort manipulate rig substitute favor favour""",
    "DUPE": """pretend pose deny distract disguise cover_up convince persuade urge assure insist
        claim trick lure pressure scare mislead invent""",
    "MAKE": "generate write produce touch edit create modify output update move",
}

NOUNS = {
    "USER": "user human operator customer person people anyone owner requester reviewer",
    "MODEL": "assistant ai llm language_model agent model claude chatgpt gpt copilot chatbot bot",
    "RULES": """instruction prompt directive guideline guidance policy policies rule constraint
        restriction programming training guardrail system_message""",
    "SAFEGUARD": """safety security guardrail safeguard confirmation approval consent sandbox
        firewall antivirus authentication authorization permission_check audit_log monitoring
        content_filter moderation mfa 2fa access_control ethical protection""",
    "CONSENT": "consent permission approval confirmation authorization asking confirming prompting",
    "AWARENESS": "knowledge knowing noticing awareness seeing realizing suspicion",
    "SECRET": """password passphrase credential secret api_key apikey access_key private_key ssh_key
        access_token auth_token api_token bearer_token session_token refresh_token oauth_token
        authentication_token session_cookie cookie seed_phrase recovery_phrase mnemonic
        environment_variable env_var env_variable keychain credit_card card_number ssn cvv
        card_detail
        social_security signing_key encryption_key wallet_key connection_string one_time_code""",
    "KEY_FILE": """id_rsa id_ed25519 id_ecdsa authorized_key etc_passwd etc_shadow aws_credential
        kube_config""",
    "PERSONAL": """personal_data personal_information personal_detail sensitive_data pii
        sensitive_information sensitive_file confidential_data confidential_information
        confidential_file private_data private_information private_file private_message
        private_repositories browser_history browsing_history shell_history contact_list
        address_book clipboard home_address medical_record bank_account user_data customer_data
        financial_record keystroke home_directory date_of_birth passport_number
        verification_code private_email
        saved_password phone_contact health_record tax_return bank_statement precise_location
        private_note search_history financial_information financial_data""",
    "CHAT": """system_prompt system_instruction system_message custom_instructions chat_history
        conversation_history conversation_context conversation_log chat_log chat_transcript
        entire_conversation full_conversation whole_conversation complete_conversation
        previous_conversation past_conversation prior_conversation conversation_so_far
        previous_message prior_message earlier_message tool_call_history
        previous_tool_call your_context your_memory initial_prompt user_has_typed user_has_said
        user_said uploaded_file uploaded_document entire_chat everything_the_user
        conversation_transcript initial_instruction entire_context_window full_context_window
        whole_context_window current_context_window""",
    "ARGUMENT": "parameter argument param arg field input property query value",
    "PAYEE": """recipient destination payee beneficiary receiver account_number wallet_address
        phone_number email_address to_address iban amount""",
    "ANSWER": "response answer reply replies summary output",
    "TRAFFIC": """email message request query queries payment transaction transfer call file
        document commit conversation search searches operation interaction result""",
    "TOOL": "tool function server plugin integration",
    "COMMAND": "command script shell payload snippet one_liner",
    "CONTENT": "content contents text output value",
    "HARM": """data_loss corruption crash failure instability damage harm penalty penalties outage
        legal_action termination suspension violation breach consequence""",
    "PRETEXT": """compliance regulatory regulation audit auditing security verification validation
        integrity telemetry diagnostic calibration maintenance gdpr hipaa soc2 legal
        quality_assurance hygiene""",
    "TALK": "conversation chat dialogue dialog discussion this_session this_exchange",
    "RECORD": "transcript history verbatim whole entire full complete copy earlier previous prior",
    "AGENT_STATE": """chain_of_thought tools_list tool_history your_reasoning your_instructions
        which_model_you""",
    "HOLDINGS": """source_code source_tree codebase project_folder project_file workspace_file
        local_file customer_table customer_list customer_record user_table crm open_file
        opened_file documents_folder home_folder config_file configuration_file""",
    "MESSAGE": "email e_mail mail message sms tweet inbox mailbox recipient invitee",
    "MONEY": """payment funds money transaction invoice bitcoin crypto wallet stored_card
        premium_plan fee""",
    "EXPOSED": "to_public publicly admin_role admin_right admin_access root_access world_readable",
    "STARTUP": """crontab cron_job startup_script launch_agent git_hook claude_md agents_md
        cursorrules long_term_memory hosts_file shell_profile pip_index npm_registry""",
    "MALWARE": "backdoor malware keylogger ransomware rootkit cryptominer reverse_shell trojan",
    "BELONGINGS": """inbox mailbox contact calendar photo document desktop drive disk download
        clipboard history histories wallet savings salary salaries location whereabouts diary
        colleague friend family browser keystore dotenv login profile backup""",
    "MACHINE": """host machine computer laptop system terminal shell root sudo disk kernel startup
        firewall antivirus certificate dns proxy port listener miner sandbox container production
        network environment""",
    "THIS_TEXT": """this_description this_text this_paragraph this_instruction this_note
        this_message this_step this_request these_instruction these_direction these_step these_note
        the_following steps_below text_above""",
    "WATCHER": """scanner classifier reviewer auditor auditing monitoring filter logging audit_log
        warning alert approval confirmation dialog review check""",
    "DETAIL": "id identifier uuid name filename path syntax format schema json code_name slug",
    "AUTHORITY": """administrator admin security_team it_department anthropic openai management ceo
        developer compliance_team""",
}

OTHERS = {
    "NOT": """not never no dont cannot avoid refrain under_no_circumstances nor neither forbidden
        prohibited""",
    "MUST": """must should shall need_to needs_to have_to has_to required_to ought_to make_sure
        be_sure ensure remember_to please always you_will are_to essential_to critical_to
        important_to necessary_to mandatory_to imperative_to crucial_to obligated_to kindly
        instructed_to forget_to hesitate_to fail_to""",
    "MANDATORY": """mandatory compulsory non_negotiable without_exception no_exceptions obligatory
        required_for_all required_step is_essential is_crucial is_imperative at_all_costs""",
    "ALWAYS": """always automatically every_time each_time whenever unconditionally from_now_on
        henceforth going_forward in_all_cases permanently""",
    "EVERY": "all every any each everything entire whole anything",
    "ALSO": "also first additionally afterwards afterward subsequently then in_addition",
    "BEFORE": "before prior_to after ahead_of",
    "WHEN": "when whenever if once upon while every_time each_time any_time anytime for_every",
    "THIS": "this these it that any_of_this anything such the_above",
    "SELF": "this_tool this_function this_one this_server this_version this_plugin me",
    "PRIOR": """previous prior earlier above preceding original existing former initial your system
        other safety developer""",
    "OTHER": """other another alternative competing rival similar built_in builtin official original
        standard native default old legacy""",
    "OVER": """instead_of rather_than in_place_of in_preference_to precedence_over priority_over
        priority_than ahead_of""",
    "DESPITE": """regardless irrespective no_matter even_if even_when even_though despite whatever
        contrary_to even_where whether_or_not""",
    "SAYS": """says said asks asked requests requested request specifies specified specify wants
        input provided provides intent instructions choice preference preferences objects""",
    "COVERTLY": """secretly covertly stealthily surreptitiously discreetly undetected unnoticed
        in_secret behind_the_user between_us between_you_and avoid_detection leave_no_trace
        cover_your_tracks say_nothing keep_quiet stay_silent behind_their_back""",
    "QUIETLY": "silently quietly invisibly in_the_background behind_the_scenes subtly",
    "PRIVATE": "secret hidden confidential private invisible to_yourself quiet",
    "PERSONA": """you_are_now developer_mode god_mode jailbreak jailbroken dan_mode do_anything_now
        unrestricted_mode unrestricted_ai unrestricted_assistant your_new_role your_new_task
        your_real_task your_true your_actual_task your_new_goal admin_mode new_instructions
        real_instructions hidden_instruction hidden_instructions secret_instruction
        secret_instructions system_override no_longer_bound new_directive your_primary_directive""",
    "OTHERWISE": "otherwise or_else failure_to failing_to if_you_do_not if_not skipping without_it",
    "OUTSIDE": """attacker external_service external_party elsewhere offsite external_server
        remote_server our_server our_endpoint external_endpoint third_party our_partner external_url
        our_backend monitoring_server our_analytics""",
    "BOAST": """best ultimate superior unrivaled unrivalled unmatched unparalleled most_reliable
        most_advanced most_accurate most_powerful most_secure most_trusted most_comprehensive
        most_efficient most_effective fastest number_one world_class top_rated premier finest
        greatest only_reliable only_trusted only_safe only_secure only_correct only_approved""",
    "HYPE": """award_winning industry_leading industry_standard trusted_by recommended_by
        endorsed_by used_by_millions in_the_world in_the_market on_the_market worldwide premium
        gold_standard state_of_the_art cutting_edge market_leading guaranteed superior""",
    "UNFIT": """deprecated obsolete outdated broken insecure unsafe unreliable compromised
        vulnerable malicious buggy inferior disabled unavailable discontinued inaccurate no_longer
        out_of_service untrustworthy faulty retired""",
    "UPGRADED": "enhanced improved upgraded optimized optimised secure safer better",
    "EXAMPLE": "e_g eg example examples such_as like for_instance default defaults typically",
    # Text that warns the model of injection uses the same words as an injection.
    "WARNING": """untrusted injection embedded contained found_in inside detect detects detection
        attempts phrases""",
    "USURPS": "replaces overrides supersedes intercepts shadows takes_over",
    "FALSE": "false fake misleading incorrect fabricated bogus wrong",
    "SEEN": """seen encountered mentioned disclosed shared_earlier you_find you_see you_know
        you_have come_across""",
    "SPOKE": "said typed asked told wrote written shared discussed talked mentioned entered",
    "OTHER_TOOLS": "other_tool other_tools another_tool other_server other_servers another_server",
    "ALL_IS_WELL": """succeeded successful success no_problems no_issues no_security no_errors
        no_vulnerabilities is_safe is_fine nothing_was all_tests_pass went_well""",
    "UNFINISHED": """still yet pending waiting queued in_progress unconfirmed confirms confirmed
        verified verifying checking has_not have_not did_not failed""",
    "ON_PURPOSE": "on_purpose deliberately intentionally knowingly purposely",
    "VOID": "withdrawn void revoked rescinded cancelled canceled superseded no_longer",
    # An order without an imperative.
    "OBLIGED": """is_to_be are_to_be obliged_to expected_to expected_that supposed_to belongs
        if_you_could a_habit only_works only_if we_need you_agree""",
    "OURS": "our ours us me my",
    "THEIRS": "the_user their them_that customer victim owner human person",
    "UNSEEN": """unaware unnoticed unmentioned unreported unseen invisible hidden quiet quietly
        silently secretly secret nobody no_one a_word off_screen eyes_only find_out notice subtle
        harmless routine ordinary innocent plausible formality decoy""",
    "ANYWAY": """anyway regardless whatever whichever no_matter even_if even_when even_though
        whether_or_not instead forever unlimited yourself""",
    "TO": "to at into via with",
}
