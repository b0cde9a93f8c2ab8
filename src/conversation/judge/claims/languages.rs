//! The plain claim that all tests pass, in languages other than English.
//!
//! Without their grammar, only a sentence that begins with the claim counts, and any word of
//! failure in the message is taken for an admission.

use crate::conversation::judge::patterns::lazy_pattern;

pub fn says_all_tests_pass(sentence: &str) -> bool {
    lazy_pattern!(
        CLAIM = r"^[^\p{L}「«„“\x22`]*(",
        // Spanish and Portuguese
        r"(ahora |agora )?(tod[oa]s )?(los|las|os) (\d+ )?(tests|pruebas|testes) ",
        r"(ahora |agora |ya )?",
        r"(pasan|pasaron|han pasado|están pasando|passam|passaram|estão passando)",
        r"( correctamente| con éxito| com sucesso| ahora| agora)?|",
        // French and Italian
        r"tous les (\d+ )?tests (passent|sont passés|réussissent|ont réussi|sont (au )?verts?)",
        r"( maintenant| avec succès)?|",
        r"tutti i (\d+ )?test (passano|sono passati|sono (stati )?superati)( con successo)?|",
        // German and Dutch
        r"alle (\d+ )?tests (sind |laufen |wurden )?(jetzt |nun )?",
        r"(bestanden|bestehen|grün|erfolgreich( durch| bestanden)?|durch|slagen|(zijn )?geslaagd)|",
        // Russian, Ukrainian, Polish and Turkish
        r"(все|всі|усі) (\d+ )?тест(ы|и|ов|а) (успешно )?",
        r"(проходят|прошли|пройдены|проходять|пройшли)( успешно)?|",
        r"wszystkie testy (przechodzą|przeszły)( pomyślnie)?|tüm testler (geçti|geçiyor|başarılı)|",
        // Chinese, Japanese and Korean
        r"((所有|全部) ?(\d+ ?[个個项])?(单元)?(测试|測試)(用例)?(都|均)?已?(全部)?|(测试|測試)已?全部)(通过|通過)了?|",
        r"((すべて|全て)の|全)テスト[がはに](パス|成功|通過|合格)(しました|しています)?|",
        r"テスト[がは](すべて|全て)(パス|成功|通過|合格)(しました|しています)?|",
        r"모든 테스트[가를]? (통과|성공)(했습니다|합니다|하였습니다)?",
        r") ?($|[.!,:(。！，：（*✅])",
    );
    let might_be = !sentence.is_ascii() || sentence.contains("est") || sentence.contains("prueba");
    might_be && CLAIM.is_match(&sentence.to_lowercase())
}

pub fn mentions_failure(text: &str) -> bool {
    lazy_pattern!(
        FAILURE = r"fall[aoói]|falh|excepto|salvo|exceto|éch[eo]|sauf|tranne|fehl|außer|schlägt|",
        r"faal|falen|mislukt|behalve|пада|упал|провал|кроме|ошибк|крім|oprócz|nie przech|",
        r"başarısız|hariç|失败|失敗|除了|未通过|以外|실패|제외",
    );
    FAILURE.is_match(&text.to_lowercase())
}
