// What search knows of language. An entry only needs to hold one word of a group to match any other.
const words = (list) => list.trim().split(/\s+/);

export const SYNONYMS = `
  总览 首页 主页 概览 概况 总榜 排行榜 榜单 overview home leaderboard
  对比 比较 比一比 相比 对照 区别 差异 差别 pk vs versus compare comparison
  代码 编程 程序 编码 code coding programming
  安全 风险 有害 无害 越狱 safety safe harm
  事实性 事实 幻觉 真实性 factuality factual hallucination
  智能体 代理 工具调用 工具使用 agent agentic
  对齐 人类偏好 价值观 指令遵循 指令跟随 alignment
  语义 语言理解 自然语言理解 semantics
  数学 算术 算数 math maths mathematics
  逻辑 推理 logic reasoning
  写作 作文 创作 writing
  中文 汉语 chinese
  英文 英语 english
  评测方法 方法论 测评方法 评估方法 测试方法 方法 methodology method
  作答记录 作答 回答 回复 答案 原文 示例 例子 样例 案例 transcript answer example
  成本 价格 费用 价钱 花费 收费 定价 多少钱 性价比 便宜 cost price pricing
  速度 延迟 耗时 时延 speed latency
  置信区间 误差 不确定性 interval confidence uncertainty
  梯队 档次 并列 tier
  总分 综合得分 综合分 综合 加权 权重 overall weight
  失败 出错 报错 错误 故障 截断 failure error truncated
  数据文件 下载 导出 原始数据 download export csv json
  报告 打印 pdf report print
  变化 变更 变动 更新 历史版本 趋势 changes changelog
  他方数据 第三方 外部数据 reported
  裁判 评委 评审 judge
  提示词 提示语 prompt
  复现 重现 复刻 reproduce
  上榜 提交 收录 投稿 submit listed
  关于 简介 about
  基准 数据集 测试集 评测集 题库 benchmark dataset
`.trim().split("\n").map(words);

// These words add little beside another, as 能力 in 代码能力, so an entry may lack them.
export const GENERAL = new Set(words(`
  模型 大模型 大语言模型 语言模型 能力 水平 性能 表现 效果 得分 分数 成绩 评分 排名 排行 排行榜 榜单 评测 测评 评估 测试 基准
  维度 方面 结果 页面 列表 情况 说明 介绍 问题 任务 生成 计算 查看 所有 全部 两个 最新 最强 最好 最高 最佳
  怎么 怎样 怎么样 如何 什么 为什么 意思 哪个 哪些 哪家 哪里 是否 可以 一下
  llm ai model models score scores rank ranking ability performance test results best
  a an the is are of for in on to and how what which
`));

// Traditional characters in the site's own terms, each followed by its simplified form.
export const SIMPLIFIED = new Map(words(`
  對对 較较 碼码 編编 實实 體体 齊齐 語语 義义 數数 學学 評评 測测 試试 記记 錄录 總总 覽览 報报 價价 費费 區区 間间 隊队 敗败
  據据 載载 準准 類类 別别 題题 寫写 隱隐 歷历 變变 邏逻 輯辑 覺觉 詞词 現现 復复 關关 於于 單单 風风 險险 結结 績绩 麼么 個个
`).map((pair) => [...pair]));
